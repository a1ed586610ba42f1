"""What every backend shares: data types, protocols, formulas and stages. NumPy only."""
