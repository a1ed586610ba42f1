"""Tables that are read a part at a time: Parquet files and Dask collections."""
