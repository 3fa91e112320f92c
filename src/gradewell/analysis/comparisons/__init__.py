"""The statistics of a candidate experiment against a baseline."""
