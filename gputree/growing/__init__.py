"""Growing, pruning and cross-validation, for every backend."""
