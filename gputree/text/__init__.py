"""A model in words and tables."""
