"""Fitted vectors: have example replies written, and train offsets until the model writes them unasked."""
