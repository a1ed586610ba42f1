"""The steps of the search, each written once for every device. See `compiling`."""
