"""Gates: the checks that pass or fail an experiment in CI. `checks.py` runs them all."""
