"""`gradewell mcp`"""

import asyncio
import math
from importlib.util import find_spec

from gradewell.records.errors import BadInput, missing_extra


def mcp(*, max_cost: float = 5.0) -> None:
    """Let a coding agent run, compare and diagnose: an MCP server on standard input and output.

    Args:
        max_cost: The US dollars that all its runs together may spend, or `inf`.
    """
    if not max_cost > 0:
        raise BadInput("--max-cost is a number above 0, or `inf`.")
    if find_spec("mcp") is None:
        raise missing_extra("`gradewell mcp`", "mcp")
    from gradewell.mcp.server import serve

    asyncio.run(serve(None if math.isinf(max_cost) else max_cost))
