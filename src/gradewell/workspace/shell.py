"""Quotes words for the commands that users copy."""

import os
import shlex
import subprocess


def quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)
