"""Text that is added to a prompt by rule, with no model to write it."""
