"""A project's report, its scores, its traces as examples, and its pruning."""

import asyncio
import random
import time
from dataclasses import replace
from uuid import UUID

import numpy as np
import pytest
from sqlalchemy import func, select
from support.production import request, send, thumb, under

import gradewell as gw
from gradewell.evaluators import exact_match
from gradewell.records.period import DAY, HOUR
from gradewell.records.span import Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.store import schema
from gradewell.store.annotations.writing import change_annotation, delete_annotation
from gradewell.workspace.projects import scoring

pytestmark = pytest.mark.usefixtures("any_store")

NOON = 1_700_000_100.0  # on the edge of a five-minute window


def shop():
    return gw.Project.load("shop")


def polite(outputs):
    return "please" in outputs["answer"]


def test_the_report_counts_what_happened_in_the_period():
    ok, slow = request(start=NOON + 1), request(start=NOON + 2, latency=3)
    failed = request(start=NOON + 301, latency=2, error="TimeoutError: no reply")
    call = under(ok, kind="llm", model="gpt-4o", usage=Usage(1000, 100, cost=0.25))
    outside = request(start=NOON - 1), request(start=NOON + 900), request(start=NOON, project="x")
    send(ok, slow, failed, call, request(start=NOON + 302), request(start=NOON + 601, latency=None))
    send(*outside, thumb(ok, 1), thumb(failed, 1), thumb(slow, 0), thumb(outside[0], 0))
    send(thumb(call, key="tone", text="친절"), thumb(ok, 4, key="stars"))

    report = shop().report(NOON, NOON + 900, steps=4)

    total = report.total
    assert (total.requests, total.errors, total.unfinished, total.error_rate) == (5, 1, 1, 0.25)
    assert (total.availability.requests, total.availability.windows) == (0.75, 0.5)
    assert (total.latency.p50, total.cost, total.input_tokens) == (1.5, 0.25, 1000)
    assert [(step.requests, step.errors) for step in report.steps] == [(2, 0), (2, 1), (1, 0)]
    assert report.error_kinds == {"TimeoutError": 1}
    assert report.feedback["thumb"].means == [0.5, 1.0, None]
    assert report.feedback["tone"].classes == {"친절": 1}
    assert (report.feedback["stars"].kind, report.scores) == ("number", {})
    assert [each.id for each in shop().failures(report)] == [failed.id]


def test_failures_are_listed_with_their_message_and_keep_their_traceback():
    error = "KeyError('x')Traceback (most recent call last):\n  File 'app.py'"
    send(*(request(error=error) for _ in range(5)))
    failures = shop().failures(shop().report())
    assert [each.error for each in failures] == ["KeyError('x')"] * 5
    assert shop().trace(failures[0].id).spans[0].error == error


def test_an_unknown_price_is_not_zero():
    one, other = request(), request()
    send(one, other, under(one, kind="llm", usage=Usage(5, 5, cost=0.5)))
    send(under(other, kind="llm", model="our-own", usage=Usage(5, 5)))
    total = shop().report().total
    assert (total.cost, total.known_cost, total.unpriced_calls) == (None, 0.5, 1)


def test_the_report_follows_updates_moves_repeats_and_pruning():
    draw, now = random.Random(0), time.time()
    roots = [request(draw.uniform(0, 9 * DAY), None, project=None) for _ in range(700)]
    ends = [
        SpanUpdate(
            each.id, True, "shop", end=each.start + draw.random(), error=draw.choice([None, "E"])
        )
        for each in roots
    ]
    not_roots = [SpanUpdate(each.id, True, parent_id=roots[-1].id) for each in roots[:20]]
    sent = [*roots, *ends, *roots[:99], *ends[-99:], *not_roots]
    draw.shuffle(sent)
    for first in range(0, len(sent), 300):
        send(*sent[first : first + 300])
    pairs = list(zip(roots, ends, strict=True))[20:]
    kept = [(root, end) for root, end in pairs if root.start >= now - 5 * DAY]

    assert shop().prune(now - 5 * DAY, dry_run=True) == shop().prune(now - 5 * DAY)

    report = shop().report()
    assert report.total.requests == sum(step.requests for step in report.steps) == len(kept)
    assert report.total.errors == sum(end.error is not None for _, end in kept)
    latencies = [end.end - root.start for root, end in kept]
    assert report.total.latency.p95 == pytest.approx(np.percentile(latencies, 95))
    assert gw.Project.load("default").report().total.requests == 0


def test_feedback_counts_whenever_it_came_and_as_it_now_is():
    root = request()
    early, changed, gone = (thumb(root, 1, author=name) for name in ("김", "李", "Ann"))
    send(early)
    send(root, changed, gone, thumb(root, 1, key="judged", sender="evaluator"))
    change_annotation(shop().store, changed.id, lambda vote: replace(vote, value=0))
    delete_annotation(shop().store, gone.id)
    report = shop().report("1h")
    assert {key: each.mean for key, each in report.feedback.items()} == {"thumb": 0.5}
    assert {key: each.mean for key, each in report.scores.items()} == {"judged": 1}


def test_scoring_grades_each_trace_once_and_fails_those_with_no_answer():
    seen = []

    def counted(outputs):
        seen.append(outputs["answer"])
        return polite(outputs)

    send(request(answer="yes please"), request(answer="no"), request(error="E"), request(5, None))
    assert shop().score([counted]).graded == 3
    send(request(answer="please"))
    assert shop().score([counted]).graded == 1

    trend = shop().report().scores["counted"]
    assert (trend.mean, trend.graded, len(seen)) == (0.5, 4, 3)
    assert shop().score([counted], cache=False).graded == 4
    assert shop().report().scores["counted"] == trend


def test_an_evaluator_that_raised_leaves_a_trace_ungraded_until_the_next_time():
    broken = {"b"}

    def fragile(inputs):
        return 1 / (inputs["question"] not in broken) > 0

    send(request(question="a"), request(question="b"))
    assert shop().score([fragile]).ungraded == 1
    trend = shop().report().scores["fragile"]
    assert (trend.mean, trend.graded, trend.ungraded) == (1, 1, 1)
    assert trend.low == pytest.approx(0.0126, abs=1e-4)  # as for one pass in two
    broken.clear()
    shop().score([fragile])
    trend = shop().report().scores["fragile"]
    assert (trend.graded, trend.ungraded) == (2, 0)


def test_a_sample_is_the_same_traces_each_time():
    send(*(replace(request(), id=f"{n:032x}") for n in range(1200)), request(3 * DAY))
    first = shop().score([polite], sample=0.1, since="1d").graded
    assert 90 < first < 150
    assert shop().score([polite], sample=0.1, since="1d").graded == 0
    assert shop().score([polite], since="1d").graded == 1200 - first


def test_scoring_refuses_what_cannot_work():
    send(request())
    with pytest.raises(gw.BadInput, match="production have no reference"):
        shop().score([exact_match()])
    with pytest.raises(gw.BadInput, match="share above 0"):
        shop().score([polite], sample=10)


async def test_following_grades_traces_as_they_end(monkeypatch):
    monkeypatch.setattr(scoring, "POLL_SECONDS", 0.01)
    lasting, grading = request(3 * HOUR, None), scoring.Grading()
    send(lasting, request(answer="please"))
    following = asyncio.create_task(shop().ascore([polite], follow=True, grading=grading))

    async def until(graded):
        async with asyncio.timeout(60):
            while grading.graded < graded and not following.done():
                await asyncio.sleep(0.01)

    await until(1)
    send(SpanUpdate(lasting.id, True, end=time.time(), outputs={"answer": "no"}), request())
    await until(3)
    following.cancel()
    with pytest.raises(asyncio.CancelledError):
        await following
    assert shop().report().scores["polite"].mean == pytest.approx(1 / 3)


def test_a_trace_becomes_an_example_but_a_wrong_answer_is_no_reference():
    good, disliked, corrected, failed = (request(question=q) for q in "abcd")
    bare = request(inputs=None, outputs=None)
    failed.error = "E"
    send(good, disliked, corrected, failed, bare, thumb(good, 1), thumb(disliked, 0))
    send(thumb(corrected, 0, correction="20일"), under(bare, inputs={"q": 1}, outputs={"a": 2}))
    ids = [each.id for each in (good, disliked, corrected, failed, bare)]

    dataset = shop().add_to_dataset("regressions", *ids)

    references = [{"answer": "15일"}, {}, {"answer": "20일"}, {}, {"a": 2}]
    assert [example.outputs for example in dataset] == references
    assert dataset.find("a").metadata == {"source_trace": str(UUID(good.id))}
    assert shop().add_to_dataset("regressions", *ids).version == 1
    fixed = shop().add_to_dataset("regressions", disliked.id, outputs="16일")
    assert (len(fixed), fixed.find("b").outputs) == (5, {"answer": "16일"})


def test_pruning_leaves_nothing_of_old_traces_and_all_of_new_ones():
    old, new, lost = request(40 * DAY), request(), request(40 * DAY)
    step = under(old)
    send(old, new, step, under(new), under(lost), thumb(old, 1), thumb(step, 1), thumb(new, 1))
    send(request(40 * DAY, project="other"))
    shop().score([polite])

    assert shop().prune("30d") == 1

    with shop().store.read() as connection:
        left = (schema.spans, schema.traces, schema.annotations)
        counts = [connection.scalar(select(func.count()).select_from(each)) for each in left]
    assert counts == [3, 2, 2]
    assert (shop().report().total.requests, shop().size()[0]) == (1, 1)


@pytest.mark.parametrize("since", ["7", "yesterday", "-1d", "1e999d", "2999-01-01", float("nan")])
def test_a_bad_period_is_refused(since):
    send(request())
    with pytest.raises(gw.BadInput):
        shop().report(since)
