"""Distributions, confidence intervals and sequential tests."""
