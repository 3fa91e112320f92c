"""The one hook on model calls, at the level of the HTTP clients."""
