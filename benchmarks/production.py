"""Times the pages of a large project: python benchmarks/production.py [--traces N]"""

import argparse
import statistics
import tempfile
from pathlib import Path

from large_project import COMMON_TOOL, RARE_TOOL, build
from pages import row, served, timed

import gradewell as gw
from gradewell.store.database import open_store

REPEATS = 3


def addresses(store):
    """By name, a page of the project. Each search is for something that is there."""
    shop = gw.Project.load("shop", store=store)
    own, [old] = f"/projects/{shop.id}", shop.traces("20d", "19d", limit=1)
    user, day = old.metadata["user_id"], f"{own}?since=24h"
    return {
        "a day's list": day,
        "a day's failed traces": f"{day}&show=failed",
        "the whole list": own,
        "a thread of 200 turns, as a list": f"{own}?thread=chat-0-1",
        "a thread of 200 turns, as a conversation": f"{own}/thread?id=chat-0-1",
        "threads": f"{own}/threads",
        "threads: failed": f"{own}/threads?show=failed",
        "threads: a day's, by cost": f"{own}/threads?since=24h&sort=cost",
        "threads: the month's, by cost": f"{own}/threads?sort=cost",
        "threads: search for a user": f"{own}/threads?q={user}",
        "search: a trace's id": f"{own}?q={old.id}",
        "search: OpenTelemetry's id of a span": f"{own}?q={old.id[16:]}",
        "search: a user": f"{own}?q={user}",
        "search: a rare tool": f"{own}?q={RARE_TOOL}",
        "search: the tool of half the traces": f"{own}?q={COMMON_TOOL}",
        "search: a common word": f"{own}?q=employee",
        "filter: a user": f"{own}?user={user}",
        "filter: the tool of half the traces": f"{own}?tool={COMMON_TOOL}",
        "a day's charts": f"{own}/charts?since=24h",
        "a day by tool": f"{own}/breakdown?since=24h&by=tool",
        "a day by user": f"{own}/breakdown?since=24h&by=user",
        "a day's key figures": f"{own}/figures?since=24h",
        "a day's findings": f"{own}/findings?since=24h",
        "the menu of filters": f"{own}/filters",
        "alerts": f"{own}/alerts",
        "all projects": "/projects",
        "the month's key figures": f"{own}/figures",
    }


def run(folder, traces, only):
    store = open_store(folder)
    if not gw.Project.all(store=store):
        build(store, folder / "store.db", traces)
    print(f"{'ms on the clock (of the processor)':<44}{'first load':>18}{'later loads':>18}")
    with served(folder) as server:
        for name, address in addresses(store).items():
            if only in name:
                first, *later = (timed(*server, address) for _ in range(1 + REPEATS))
                row(name, first, [statistics.median(each) for each in zip(*later, strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--store", type=Path, help="a folder to keep, and to reuse if it is filled")
    parser.add_argument("--only", default="", help="time only the pages with this in their name")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(options.store or Path(folder), options.traces, options.only)


if __name__ == "__main__":
    main()
