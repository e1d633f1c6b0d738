"""A decoding step over fixed buffers, for a model that transformers runs. A GPU replays it as a CUDA graph."""
