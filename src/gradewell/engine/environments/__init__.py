"""Environments: a fresh world for each trial, and the change of its state."""
