"""Grids of layers and strengths, their log, the cluster, and the author study."""
