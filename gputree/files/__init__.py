"""Tables in files: CSV and its relatives, Parquet and Excel."""
