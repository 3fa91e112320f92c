"""Checking and sampling a dataset."""
