"""The store's format, and the migration from the released format before it."""
