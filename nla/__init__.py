"""Text ↔ activation: the two halves of a Natural Language Autoencoder. Nothing here imports `steering`."""
