"""Load a language model, read its activations, and run it with a push on its residual stream."""
