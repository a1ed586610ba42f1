"""Fitting and evaluating trees that have a linear formula in each leaf."""
