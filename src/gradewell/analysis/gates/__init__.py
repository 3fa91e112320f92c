"""The checks that pass or fail an experiment in CI."""
