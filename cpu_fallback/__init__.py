"""The threaded Numba backend, and the NumPy reference."""
