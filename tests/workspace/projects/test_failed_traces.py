"""The rule for a failed trace, and the scales of end users' feedback."""

import random
from dataclasses import replace

import pytest
from sqlalchemy import select
from support.production import request, send, thumb, under

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.records.annotation import Annotation
from gradewell.records.score import Scale
from gradewell.reports.verdicts import outcome_of
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.annotations.writing import write_labels
from gradewell.store.schema import traces
from gradewell.workspace.projects.traces import trials_of
from gradewell.workspace.projects.verdicts import add_verdicts


def shop():
    return gw.Project.load("shop")


def outcomes(*roots):
    """The word that each trace's row shows. The SQL of the filters must agree with it."""
    project = shop()
    with project.store.read() as connection:
        trials = trials_of(connection, [each.id for each in roots], with_spans=False)
        add_verdicts(connection, project.record, trials)
        rule, words = (
            Verdicts(connection, project.record),
            {x.id: outcome_of(x).word for x in trials},
        )
        for condition, shown in (
            (rule.failed(), ("failed", "error")),
            (rule.passed(), ("passed",)),
        ):
            found = set(connection.scalars(select(traces.c.id).where(condition))) & words.keys()
            assert found == {identity for identity, word in words.items() if word in shown}
    return list(words.values())


def label(span, passed, **more):
    with shop().store.write() as connection:
        given = Annotation(span.id, float(passed), **{"author": "김"} | more)
        write_labels(connection, shop().record.pk, [given])


def test_the_latest_vote_counts_on_any_span_and_so_does_a_label(any_store):
    roots = up_down, down_up, commented, two_people, inside, reviewed, settled, _ = send(
        *(request() for _ in range(8))
    )
    step = under(inside)
    send(thumb(up_down, 1), thumb(up_down, 0), thumb(down_up, 0), thumb(down_up, 1))
    send(
        thumb(commented, 0), thumb(commented, comment="틀렸어요"), thumb(inside, 1), thumb(step, 0)
    )
    send(
        step, thumb(two_people, 0, author="a"), thumb(two_people, 1, author="b"), thumb(reviewed, 1)
    )
    label(reviewed, False)
    label(settled, False)
    label(settled, True, author="李", settles=True)

    assert outcomes(*roots) == ["failed", "passed", *["failed"] * 4, "passed", "done"]
    assert shop().report().feedback["thumb"].graded == 8


def test_only_a_scale_makes_a_rating_good_or_bad(any_store, capsys):
    roots = send(*(request() for _ in range(4)))
    send(thumb(roots[0], 1, "stars"))
    assert outcomes(roots[0]) == ["done"]
    send(thumb(roots[1], 5, "stars"), thumb(roots[2], 3, "stars"))
    assert outcomes(*roots) == ["done"] * 4
    assert (stars := shop().report().feedback["stars"]).mean == 3
    assert (stars.low, stars.high) == (None, None)

    send(thumb(roots[3], 2, "stars", scale=Scale(None, (1, 5))))
    assert outcomes(*roots) == ["failed", "passed", "done", "failed"]
    stars = shop().report().feedback["stars"]
    assert 1 <= stars.low < stars.mean < stars.high <= 5

    assert run_command(["scale", "stars", "-1", "5", "--lower-is-better"]) == 0
    assert outcomes(*roots) == ["passed", "failed", "failed", "done"]
    assert run_command(["scale", "stars", "5", "1"]) == 2
    assert "from a lower number to a higher one" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(3))
def test_the_filters_and_the_rows_agree_in_any_order_of_arrival(seed):
    draw = random.Random(seed)
    gw.declare_scale("stars", 1, 5)
    values = {"thumb": [0, 1], "liked": [True, False], "stars": range(7), "nps": range(11)}
    roots = [request(error=draw.choice([None] * 9 + ["E"])) for _ in range(30)]
    spans = [*roots, *map(under, roots)]
    votes = [
        thumb(draw.choice(spans), draw.choice(values[key]), key, draw.choice(["code", "evaluator"]))
        for key in draw.choices(list(values), k=70)
    ]
    items = [*spans, *(replace(each, author=draw.choice(["", "", "a"])) for each in votes)]
    draw.shuffle(items)
    for start in range(0, len(items), 45):
        send(*items[start : start + 45])
    assert {"failed", "passed", "done"} <= set(outcomes(*roots))
