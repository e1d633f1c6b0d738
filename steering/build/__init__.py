"""Regenerate `precomputed_vectors/`."""
