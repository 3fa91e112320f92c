"""The prompt registry, and the prompts of experiments."""
