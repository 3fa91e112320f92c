"""No command loses a user's file or data without being told to."""

import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.commands import COMMAND, write
from support.production import request, send

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.records.errors import BadInput

ROWS = "question,answer\n" + "".join(f"Q{n},A{n}\n" for n in range(9))
SUFFIXES = ("jsonl", "json", "csv", "xlsx", "yaml", "html", "md", "xml")


def run(name, data="golden.csv", answer="A1"):
    write("golden.csv", ROWS)
    return gw.evaluate(lambda inputs: answer, data, ["exact_match"], name=name, progress=False)


def command(line):
    return run_command(line.split())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_replaces_only_its_own_unchanged_file(suffix):
    first, second = run("first"), run("second", answer="A2")
    mine = write(f"mine.{suffix}", "My notes\n")
    with pytest.raises(BadInput, match=r"not an earlier export.*`force=True`"):
        first.export(mine)
    assert mine.read_text() == "My notes\n"

    first.export(mine, force=True)
    before = mine.read_bytes()
    second.export(mine)
    assert mine.read_bytes() != before

    mine.write_bytes(edited := mine.read_bytes() + b"checked by Kim")
    with pytest.raises(BadInput, match="has changed since"):
        second.export(mine)
    assert mine.read_bytes() == edited


def test_no_command_writes_over_examples(capsys):
    run("r")
    assert command("dataset export golden.csv copy.csv") == 0
    kept = {path: path.read_bytes() for path in Path().glob("*.csv")}
    for line in (
        "export r golden.csv",
        "export r copy.csv",
        "dataset sample golden.csv --limit 2 --to golden.csv",
        "dataset sample golden.csv --limit 2 --to copy.csv",
        "dataset export copy.csv ./copy.csv",
    ):
        assert command(line) == 2
        assert "--force" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in kept} == kept

    for seed in (1, 2):
        assert command(f"dataset sample golden.csv --limit 2 --seed {seed} --to few.csv") == 0
    assert command("dataset sample golden.csv --limit 2 --to golden.csv --force") == 0
    assert len(Path("golden.csv").read_text("utf-8").splitlines()) == 3


def test_a_baseline_from_another_machine_is_an_earlier_export_and_keeps_its_permissions():
    run("r").export("elsewhere.jsonl")
    baseline = Path("elsewhere.jsonl").rename("baseline.jsonl")
    baseline.chmod(0o600)
    mode = baseline.stat().st_mode

    assert command("export r baseline.jsonl") == 0
    assert baseline.stat().st_mode == mode


def in_a_terminal(line, typed):
    ours, theirs = os.openpty()
    os.write(ours, typed.encode())
    try:
        return subprocess.run(
            [*COMMAND, *line.split()], stdin=theirs, capture_output=True, text=True
        )
    finally:
        os.close(ours)
        os.close(theirs)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_shown_what_will_go_and_asked():
    run("r").tag("baseline")
    gw.Dataset.save("golden.csv", name="spare")
    send(request(age=7200), request(age=1))
    for line, shown in {
        "delete r": "`r`, tagged `baseline`: 9 trials",
        "dataset delete spare": "9 examples and 1 version",
        "prune shop --older-than 1h": "1 of the 2 traces",
    }.items():
        asked = in_a_terminal(line, "\n")
        assert (asked.returncode, shown in asked.stderr) == (2, True), asked.stderr
    kept = gw.Experiment.load("r").trials(), gw.Dataset.load("spare")
    assert (*map(len, kept), gw.Project.load("shop").size()[0]) == (9, 9, 2)

    assert in_a_terminal("delete r", "y\n").returncode == 0
    assert gw.Experiment.all() == []


def test_an_age_that_can_be_read_two_ways_is_refused():
    send(request(age=600))
    shop = gw.Project.load("shop")
    for age in ("3m", "3M", "3 m"):
        with pytest.raises(BadInput, match="3min for minutes, or 90d for months"):
            shop.prune(age)
    assert (shop.prune("30min"), shop.prune("3min")) == (0, 1)


@pytest.mark.parametrize("is_released", [False, True])
def test_deleting_gives_the_disk_back(is_released):
    def size():
        return sum(path.stat().st_size for path in Path(".gradewell").glob("store.db*"))

    def noise(seed):  # it does not shrink much, and is not stored once for all
        return " ".join(map(str, random.Random(seed).choices(range(10**9), k=120_000)))

    experiment = run("r", answer=noise(9))
    send(*(request(age=7200, answer=noise(seed)) for seed in range(9)))
    if is_released:
        with closing(sqlite3.connect(".gradewell/store.db")) as database:
            database.executescript("PRAGMA auto_vacuum = NONE; VACUUM")

    experiment.delete()
    assert 4_000_000 < size() < 6_000_000
    gw.Project.load("shop").prune("1h")
    assert size() < 1_000_000
