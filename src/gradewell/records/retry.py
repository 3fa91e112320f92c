"""The retry loop for blocking work. Calls that a service refuses use `Throttle.call`."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def retry(
    work: Callable[[], T],
    delay: Callable[[Exception, int], float | None],
    timeout: float = math.inf,
) -> T:
    """Call `work` until it returns, for at most `timeout` seconds.

    `delay(error, tries)` gives the seconds to wait before the next try, or None to raise the error.
    """
    deadline, tries = time.monotonic() + timeout, 0
    while True:
        try:
            return work()
        except Exception as error:
            tries += 1
            if time.monotonic() >= deadline or (seconds := delay(error, tries)) is None:
                raise
        time.sleep(seconds)
