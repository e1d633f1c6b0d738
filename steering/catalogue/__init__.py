"""What ships: authors, the gallery, prompts, vectors, stored ladders, and a profile for each known model."""
