"""Ids: UUIDs as 32 hexadecimal digits."""

import itertools
import os
import time

_sequence = itertools.count()
_process = ""


def _draw_process_bits() -> None:
    global _process
    _process = os.urandom(4).hex()


_draw_process_bits()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_draw_process_bits)


def new_id() -> str:
    """A version 7 UUID. Ids that grow with time keep the store's indexes cheap to write."""
    return "%012x70008%s%07x" % (  # noqa: UP031 (twice as fast as an f-string)
        time.time_ns() // 1_000_000,
        _process,
        next(_sequence) & 0xFFFFFFF,
    )


def random_id_start() -> str:
    """The first 24 digits of a version 7 UUID, for a series of ids that end in a counter.

    Its bits are random, and not this process's: `push` and `pull` XOR an example's UUID with its
    dataset's, which would cancel whatever the two share.
    """
    bits = os.urandom(5).hex()
    return f"{time.time_ns() // 1_000_000:012x}7{bits[:3]}8{bits[3:]}"
