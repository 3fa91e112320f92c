"""Finds the prompts in model calls, and how they changed between two runs."""
