"""The disk fills: no file of the process may grow past a limit."""

from pathlib import Path

from support.commands import gradewell, write
from support.faults import assert_intact, at_random_moments, posix_only, write_questions

import gradewell as gw

pytestmark = posix_only

AGENT = """
import asyncio, os

async def answer(inputs):
    await asyncio.sleep(0.002)
    return {"answer": "A" + inputs["question"][1:], "notes": os.urandom(10_000).hex()}
"""
RUN = "run", "golden.csv", "agent.py:answer", "-e", "exact_match", "--name", "night"


def room_for(size):
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@at_random_moments
def test_a_run_stops_with_the_cause_and_resumes_once_there_is_room(moment):
    write("agent.py", AGENT)
    write_questions(400)
    assert gradewell(*RUN, **room_for(int(700_000 + 2_000_000 * moment))).refused(
        "disk", "gradewell resume night"
    )
    assert_intact()
    assert gw.Experiment.load("night").record.state == "interrupted"
    resumed = gradewell("resume", "night", "--json")
    assert (resumed.code, resumed.json["scores"]["exact_match"]["graded"]) == (0, 400)


def test_an_import_stores_nothing():
    write_questions(3)
    gw.Dataset.save("golden.csv", name="golden")
    write_questions(20_000)
    importing = "dataset", "import", "golden.csv", "--name", "golden"
    assert gradewell(*importing, **room_for(1_000_000)).refused("disk")
    assert len(gw.Dataset.load("golden")) == 3


def test_an_export_leaves_the_earlier_file():
    write("agent.py", AGENT)
    write_questions(100)
    assert gradewell(*RUN).code == 0
    for name in ("out.jsonl", "out.csv"):
        write(name, "earlier")
        assert gradewell("export", "night", name, **room_for(200_000)).refused(name)
        assert Path(name).read_text() == "earlier"
    assert sorted(path.name for path in Path().glob("*out*")) == ["out.csv", "out.jsonl"]
