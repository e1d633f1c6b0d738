"""Every way to make a vector."""
