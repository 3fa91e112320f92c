"""The shapes of LangSmith's API, to and from records."""

TENANT = "00000000-0000-4000-8000-000000000001"
"""The id of the server's one workspace. The SDK requires it in each record."""
