"""When to alert about a project: a mean that has passed its limit, or traffic that has stopped."""
