"""The exact histogram search, for any device that can run the stages."""
