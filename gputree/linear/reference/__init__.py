"""Model trees on the reference backend: plain NumPy, written for reading."""
