"""The labelled ladders, and the coherence score that is fitted to them."""
