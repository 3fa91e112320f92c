"""The `no_leak` evaluator, and what it looks for."""
