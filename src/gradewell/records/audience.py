"""Adapts a message's wording to the command line, Python or the pages.

Messages are written once, with the command line's flags. A user of the library reads keywords in
their place, and a user of the pages plain names.
"""

import re
from typing import Literal

from gradewell.records.translation import _

Audience = Literal["command", "library", "pages"]

_KEYWORDS = {
    **{role: f"Columns({role}=)" for role in ("input", "reference", "output", "label", "metadata")},
    **{name: f"Columns({name}=)" for name in ("sheet", "encoding", "lists")},
    "header-row": "Columns(header_row=)",
    **{name: f"Gate({name}=)" for name in ("min", "max", "against", "tolerance")},
    "max-broken": "Gate(max_broken=)",
    "max-increase": "Gate(max_increase=)",
    "stop-early": "Gate(stop_early=True)",
    **{name: f"{name}=True" for name in ("force", "apply", "restart", "picked", "offline")},
    "retry-trials": "retry_trials=True",
    "no-cache": "cache=False",
    "header": "Endpoint(headers=)",
    "set": "parameters=",
    "json": "as_dict()",
}
"""Those that are not simply the flag's own name."""

# Users' names and whole commands stay as they are.
_FLAG = re.compile(
    r"""`[^`]*`|\b(?:gradewell|pip) [a-z]+ .*|(?<![\w'"-])--([a-z]+(?:-[a-z]+)*)\b"""
    r"(?P<placeholder> [A-Z][A-Z:=]*(?![\w=]))?"
)

_audience: Audience = "library"


def speak_to(audience: Audience) -> None:
    """For the whole process, since a command's threads and a server's requests speak too."""
    global _audience
    _audience = audience


def worded(message: str) -> str:
    def reword(found: re.Match[str]) -> str:
        if (flag := found[1]) is None:
            return found[0]
        if _audience == "pages":
            return _("the %(name)s option", name=flag.replace("-", " "))
        keyword = _KEYWORDS.get(flag, f"{flag.replace('-', '_')}=")
        value = (found["placeholder"] or "...").strip()
        return "`" + re.sub(r"=(?!\w)", f"={value}", keyword) + "`"

    return message if _audience == "command" else _FLAG.sub(reword, message)
