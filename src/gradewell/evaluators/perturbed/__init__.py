"""The evaluators that grade a run with `--perturb`."""
