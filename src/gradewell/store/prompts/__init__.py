"""The SQL of the prompt registry."""
