"""Watches a project: tests its new traces against limits, and posts alerts."""
