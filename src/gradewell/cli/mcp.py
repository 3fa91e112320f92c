"""`gradewell mcp`"""

import asyncio
import math
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from dotenv import find_dotenv

from gradewell.cli.app import load_dotenv_file
from gradewell.records.errors import BadInput, missing_extra


def mcp(folder: str = ".", /, *, max_cost: float = 5.0) -> None:
    """Let a coding agent run, compare and diagnose: an MCP server on standard input and output.

    Args:
        folder: The project. Only code and data inside it can be run.
        max_cost: The US dollars that all its runs together may spend, or `inf`.
    """
    if not max_cost > 0:
        raise BadInput("--max-cost is a number above 0, or `inf`.")
    if find_spec("mcp") is None:
        raise missing_extra("`gradewell mcp`", "mcp")
    try:
        os.chdir(Path(folder).expanduser())
    except OSError as error:
        raise BadInput(f"Can't use {folder} as the project: {error.strerror}.") from None
    from gradewell.mcp.server import serve

    asyncio.run(serve(None if math.isinf(max_cost) else max_cost, _dotenv_follower()))


def _dotenv_follower() -> Callable[[], None]:
    """A function that loads `.env` again if it has changed, since a key is often added later."""
    given, loaded = set(os.environ), b""

    def follow() -> None:
        nonlocal loaded
        content = Path(file).read_bytes() if (file := find_dotenv(usecwd=True)) else b""
        if content != loaded:
            for name in set(os.environ) - given:
                del os.environ[name]
            load_dotenv_file()
            loaded = content

    return follow
