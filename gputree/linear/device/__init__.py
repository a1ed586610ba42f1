"""Model trees on the CPU and CUDA backends: the launches of their stages."""
