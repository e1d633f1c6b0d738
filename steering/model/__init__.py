"""Load a language model, read its activations, and run it with a push on its residual stream."""

from steering.model.memory import ask_for_huge_pages

ask_for_huge_pages()
