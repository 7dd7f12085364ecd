"""What kernels are made of: random numbers, vectors, levels, counters and the walker itself."""
