"""Fitting on the workers of a `dask.distributed` cluster. Rows stay where they are."""
