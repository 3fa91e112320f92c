"""Ends a process that may have run a user's code."""

import atexit
import os
import sys
import threading
from typing import NoReturn


def exit_soon(code: int) -> NoReturn:
    """Python waits for all threads at exit, and a timed-out call's thread can't be stopped."""
    leave = threading.Timer(2.0, os._exit, [code])
    leave.daemon = True
    leave.start()
    atexit.register(leave.cancel)  # runs after the threads end, so other exit handlers can finish
    sys.exit(code)
