"""Read users' files as they really save them. No model is involved."""
