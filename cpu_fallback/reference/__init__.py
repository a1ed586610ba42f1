"""The specification: sort and scan in plain NumPy, with formulas of its own."""
