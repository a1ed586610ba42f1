"""The CUDA backend: Numba compiles the kernels, and CuPy holds the memory and launches them."""
