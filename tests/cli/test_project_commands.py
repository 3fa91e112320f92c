"""`list`, `show`, `score`, `dataset add` and `prune` on a project."""

import signal
import time
from uuid import UUID

from support.commands import gradewell, start_gradewell, write
from support.production import request, send, thumb

import gradewell as gw
from gradewell.records.period import DAY

CHECKS = "def short(outputs): return len(outputs['answer']) < 5"


def test_from_a_report_to_an_example():
    failed, liked = request(error="KeyError: [red]\x1b[2J"), request(DAY)
    send(failed, liked, request(10 * DAY), thumb(liked, 1))
    write("checks.py", CHECKS)

    assert gradewell("list", "--json").json["projects"][0]["traces"] == 3
    scored = gradewell("score", "shop", "-e", "checks.py:short", "--since", "7d", "--json")
    assert (scored.code, scored.json["requests"], scored.json["error_rate"]) == (0, 2, 0.5)
    assert scored.json["scores"]["short"]["mean"] == 0.5

    shown = gradewell("show", "shop", "--since", "7d").out
    for words in ("50% of requests", "50% (KeyError 1)", "thumb", str(UUID(failed.id)), "[red]"):
        assert words in shown
    assert "\x1b" not in shown

    added = gradewell("dataset", "add", "golden", "--trace", UUID(failed.id), "--answer", "15일")
    assert added.code == 0, added
    assert [each.outputs for each in gw.Dataset.load("golden")] == [{"answer": "15일"}]
    assert gradewell("prune", "shop", "--older-than", "7d", "--json").json["traces"] == {"shop": 1}


def test_options_that_do_not_fit_are_refused():
    send(request())
    assert gradewell("show", "shop", "--min", "short=1").refused("A project takes no gate")
    assert gradewell("score", "shpo", "--follow").refused("not a project")
    assert gradewell("export", "shop", "out.csv").refused("is a project")


def test_following_ends_well_when_stopped():
    send(request())
    write("checks.py", CHECKS)
    with start_gradewell("score", "shop", "-e", "checks.py:short", "--follow") as process:
        assert "1 trace of `shop` to grade" in process.stderr.readline()
        send(request())
        deadline, project = time.monotonic() + 60, gw.Project.load("shop")
        while not any(each.graded == 2 for each in project.report().scores.values()):
            assert time.monotonic() < deadline or process.kill()
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        _, said = process.communicate()
    assert (process.returncode, "Graded 2 traces" in said) == (0, True)
