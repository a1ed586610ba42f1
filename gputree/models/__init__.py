"""Fitted models as plain data, usable without scikit-learn or a GPU."""
