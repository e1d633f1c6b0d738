"""Load a language model, read its activations, and decode under an intervention."""
