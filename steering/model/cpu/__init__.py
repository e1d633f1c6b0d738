"""Our own forward pass for the CPU: kernels, attention, and the weights of each family."""
