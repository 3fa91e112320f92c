"""The statistics of one experiment."""
