"""The MCP server, through which a coding agent runs, compares and diagnoses experiments."""
