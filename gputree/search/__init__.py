"""Split searches on a table that stays binned."""
