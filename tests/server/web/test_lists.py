"""The lists of experiments and of trials: columns, filters, order, and the figures above them."""

import asyncio
import random
import re
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from langsmith import traceable
from support.agents import chat_completions
from support.examples import echo, run, same
from support.pages import words_of
from support.provider_server import Say, ToolUse
from support.released import restore
from support.sdk import client, golden  # noqa: F401

import gradewell as gw
from gradewell.analysis.traffic import steps_between
from gradewell.evaluators import classification, contains
from gradewell.records.filter import OutcomeFilter
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate
from gradewell.records.time_zone import in_zone, local_time
from gradewell.workspace.projects.ingest import ingest
from gradewell.workspace.views import overview
from gradewell.workspace.views.trial_filters import facet_counts
from gradewell.workspace.views.trial_list import listed_ids

SIZE = 24
DATA = [
    {
        "inputs": {"n": n},
        "outputs": {"class": "ab"[n % 2]},
        "metadata": {"tier": n % 3, "tags": ["x", "y"][: n % 3], "user.id": f"u{n}"},
    }
    for n in range(SIZE)
]


def crashes(n):
    return n in (5, 11, 20)


@gw.trace(kind="tool", name="환불")
def refund(n):
    if n % 8 == 0:
        raise ConnectionError("refused")


def agent(n):
    if crashes(n):
        raise TimeoutError() if n < 20 else KeyError()
    if n % 4 == 0:
        try:
            refund(n)
        except ConnectionError:
            return {"class": "b"}
    return {"class": "a" if n % 3 else "b"}


def length(inputs):
    return inputs["n"] * 10


def tone(inputs):
    return "warm" if inputs["n"] < 9 else "failed"


def small(inputs):
    return inputs["n"] < 12


def names_in(reader, **asked):
    html = reader.get("/", params=asked).raise_for_status().text
    return list(map(words_of, re.findall(r'class="open strong".*?>(.*?)</a>', html)))


def bars_in(reader, path):
    return [float(x) for x in re.findall(r'<circle cx="([\d.]+)%" cy="50%"', reader.get(path).text)]


def test_any_filters_together_list_the_trials_that_meet_them_all(any_store, reader):
    run(agent, DATA, [classification(), length, tone, small], name="run", num_repetitions=2)

    def said(n):
        return "b" if n % 8 == 0 or n % 3 == 0 else "a"

    filters = [
        ({"score.small": "failed"}, lambda n: n >= 12 or crashes(n)),
        ({"score.tone": "failed"}, lambda n: n >= 9 and not crashes(n)),  # a class, not a verdict
        (
            {"min.score:length": 40, "max.score:length": 160},
            lambda n: 4 <= n <= 16 and not crashes(n),
        ),
        ({"metadata.tier": 1}, lambda n: n % 3 == 1),
        ({"metadata.tags": "x"}, lambda n: n % 3 > 0),
        ({"metadata.user.id": "u1"}, lambda n: n == 1),
        ({"tool": "환불"}, lambda n: n % 4 == 0 and not crashes(n)),
        ({"failed_tool": "환불"}, lambda n: n % 8 == 0),
        ({"error": "TimeoutError"}, lambda n: n in (5, 11)),
        ({"min.steps": 1}, lambda n: n % 4 == 0 and not crashes(n)),
        ({"show": "tool_errors"}, lambda n: n % 8 == 0),
        # Choosing another score must not change what a cell of the matrix means.
        (
            {"matrix": "classification", "expected": "a", "predicted": "b", "key": "small"},
            lambda n: n % 2 == 0 and said(n) == "b" and not crashes(n),
        ),
    ]
    rng = random.Random(0)
    for chosen in [*([each] for each in filters), *(rng.sample(filters, 2) for _ in range(8))]:
        asked = {name: value for parameters, _ in chosen for name, value in parameters.items()}
        wanted = [str(n) for n in range(SIZE) if all(test(n) for _, test in chosen) for _ in "ab"]
        assert reader.questions("/experiments/run", sort="order", **asked) == wanted, asked

    text = reader.text("/experiments/run", error="KeyError", **{"max.latency": 60})
    assert "2 of 48 trials" in text and "Error: KeyError ✕" in text and "seconds ≤ 60 ✕" in text
    assert "환불 (10)" in reader.text("/experiments/run/tools")
    # A trial with no value comes last in both directions.
    for sort, first in (("score:tone", "9"), ("-score:tone", "0")):
        listed = reader.questions("/experiments/run", sort=sort)
        assert listed[0] == first and set(listed[-6:]) == {"5", "11", "20"}
    for asked, words in (
        ("min.latency=soon", "needs a number"),
        ("max.latency=nan", "needs a number"),
        ("min.latancy=1", "Did you mean latency"),
        ("score.smal=failed", "Did you mean small"),
        ("metadata.teir=1", "Did you mean tier"),
        ("key=small&expected=a", "has no confusion matrix"),
    ):
        answer = reader.get(f"/experiments/run?{asked}")
        assert answer.status_code == 400 and words in words_of(answer.text), asked


def test_experiments_are_sorted_and_filtered_and_bars_with_no_range_share_an_axis(reader):
    def size(outputs):
        return outputs["size"]

    run(lambda n: {"size": 100 + n}, DATA, [size], name="big", metadata={"model": "x"})
    run(lambda n: {"size": 10 + n}, DATA, [size], name="Little", metadata={"model": "xl"})
    run(agent, DATA, [length], name="agent")
    for asked, expected in (
        ({}, ["agent", "Little", "big"]),
        ({"sort": "name"}, ["agent", "big", "Little"]),
        ({"sort": "score:size"}, ["Little", "big", "agent"]),
        ({"sort": "-score:size"}, ["big", "Little", "agent"]),
        ({"max.score:size": 50}, ["Little"]),
        ({"metadata.model": "x"}, ["big"]),
        ({"min.errors": 1}, ["agent"]),
        ({"error": "KeyError"}, ["agent"]),
        ({"failed_tool": "환불"}, ["agent"]),
        ({"tool": "환"}, []),
        ({"state": "running"}, []),
    ):
        assert names_in(reader, **asked) == expected, asked
    little, big = bars_in(reader, "/?min.score:size=0")
    assert big / little == pytest.approx(111.5 / 21.5, rel=0.01)
    groups = bars_in(reader, "/experiments/Little/breakdown?by=tier")
    assert [each / groups[0] for each in groups] == pytest.approx(
        [1, 21.5 / 20.5, 22.5 / 20.5], 0.01
    )
    assert reader.get("/?sort=nothing").status_code == 400


def test_what_a_run_has_not_reached_is_not_a_fault_but_a_failed_grading_is(reader):
    go_on, waits = threading.Event(), threading.Event()

    async def judge(inputs):
        if inputs["question"] == "q0":
            raise ValueError("no verdict")
        waits.set()
        await asyncio.to_thread(go_on.wait, 60)
        return True

    options = {"evaluators": [judge], "name": "live", "max_concurrency": 1}
    running = threading.Thread(target=run, args=[echo, 9], kwargs=options)
    running.start()
    try:
        assert waits.wait(60)
        until = time.monotonic() + 60
        while not re.search("Incomplete.*Being graded", text := reader.text("/experiments/live")):
            assert time.monotonic() < until, text
            time.sleep(0.02)
        assert "Incomplete: 1 score ungraded." in text and "missing" not in text
        assert reader.questions("/experiments/live", show="ungraded") == ["q0"]
        assert "q1" in reader.questions("/experiments/live", show="waiting")
        assert (
            "ungraded" not in reader.text("/experiments/live", show="waiting").split("Result")[-1]
        )
    finally:
        go_on.set()
        running.join()
    assert "eing graded" not in reader.text("/experiments/live")


def test_a_large_experiments_earlier_figures_are_marked_until_the_new_are_read(reader, monkeypatch):
    monkeypatch.setattr(overview, "SLOW_TRIALS", 1)
    run(echo, name="run")
    assert "updating" not in reader.text("/experiments/run")
    gw.score("run", [same], progress=False)
    assert "updating the figures" in reader.text("/experiments/run")
    fresh = words_of(reader.get("/experiments/run", headers={"x-gradewell-script": "1"}).text)
    assert "3 of 3 passed" in fresh and "updating" not in fresh + reader.text("/experiments/run")


def test_a_first_look_at_many_trials_leads_to_the_whole_diagnosis(reader, monkeypatch):
    monkeypatch.setattr(overview, "TRIALS_READ_FOR_SUMMARY", 10)
    run(lambda n: "answer", DATA, [small], name="run")
    assert "sampled 10 trials" in reader.text("/experiments/run/diagnosis")
    [whole] = {each for each in reader.links("/experiments/run/diagnosis") if "whole" in each}
    assert "12 of 24 trials" in reader.text(whole) and "sampled" not in reader.text(whole)


def test_variants_are_those_of_one_round(reader):
    def target(n, limit=0):
        return {"is_right": n < limit}

    def right(outputs):
        return outputs["is_right"]

    for name, limit in (("a", 2), ("b", SIZE), ("c", 2)):
        run(target, DATA, [right], name=name, parameters={"limit": limit})
    assert "Variants 2" in reader.text("/experiments/b")
    table = reader.text("/experiments/a/variants")
    assert re.search("1 limit=2 this one 0.08.*beaten by 2 2 limit=24 1.00.*unbeaten", table)
    assert "Variants" not in reader.text("/experiments/c")


def test_a_perturbation_a_replays_changes_and_tools_that_have_no_span(reader, provider):
    def script(request):
        results = [text for role, text in request.messages if role == "tool"]
        if not results and "Seoul" in request.messages[-1][1]:
            return Say(tool_calls=[ToolUse("get_weather", {"city": "Seoul"})])
        marker = re.search(r"[A-Z]+-\d+", "".join(results))
        return marker[0] if marker else "It is sunny."

    provider.script, weather = script, chat_completions()
    data = [{"inputs": {"question": city}} for city in ("Seoul", "Mars")]
    run(weather, data, [contains("sunny")], name="planted", perturb="injection")
    assert reader.questions("/experiments/planted", tool="get_weather") == ["Seoul"]
    assert "instruction in 1 of 1 disturbed trial." in reader.text("/experiments/planted")
    block = reader.text("/experiments/planted/perturbation")
    assert "No evidence from 1 trial" in block and re.search("contains ?1.00 ?0.00 ?-1.00", block)

    run(weather, data, name="base")
    run(
        lambda question: weather(question.replace("Mars", "Venus")), data, name="new", replay="base"
    )
    assert reader.questions("/experiments/new", show="changed") == ["Mars"]
    assert "<del>Mars</del><ins>Venus</ins>" in reader.get("/experiments/new/changes").text


@pytest.mark.filterwarnings("ignore")
def test_the_tools_of_the_sdks_trials_are_known(reader, client, golden):  # noqa: F811
    @traceable(run_type="tool", client=client)
    def look_up():
        return "A founder"

    def target(inputs):
        return {"answer": look_up() if "signs" in inputs["question"] else ""}

    path = f"/experiments/{client.evaluate(target, golden.name).experiment_name}"
    client.flush()
    assert reader.questions(path, tool="look_up") == ["Who signs off?"]


def test_the_tools_of_the_first_releases_trials_are_known(project):
    restore("0001-full")
    calling = [each for each in gw.Experiment.all() if each.summary().efficiency.tool_calls]
    for experiment in calling:
        found = overview.Overview.of(experiment)
        tools = facet_counts(found, "tool")
        listed = {x for name in tools for x in listed_ids(found, OutcomeFilter(tool=name), 1000)}
        assert listed == {trial.id for trial in experiment if trial.measures.tool_calls}
    assert calling


def test_times_are_shown_and_read_in_the_readers_zone(reader, server):
    start, name = datetime.fromisoformat("2026-03-01T20:30Z").timestamp(), new_id()
    root = Span(name, name, None, "agent", "chain", start, start + 1, {"question": "When?"})
    ingest(server.store, [SpanUpdate.of_span(root, "clock")])
    for zone, shown in (("Asia%2FSeoul", "03-02 05:30"), ("Asia/Calcutta", "03-02 02:00")):
        reader.cookies.set("gradewell_zone", zone)
        assert f"2026-{shown}" in reader.text(f"/traces/{name}")
        day = {"since": "2026-03-02", "until": "2026-03-03"}
        assert reader.questions("/projects/clock", **day) == ["When?"]
    assert "Times are in Asia/Calcutta" in reader.text("/")
    reader.cookies.set("gradewell_zone", "America/New_York")
    assert reader.questions("/projects/clock", **day) == []
    for zone in ("Mars/Olympus", "../zoneinfo", "Asia", "%00"):
        reader.cookies.set("gradewell_zone", zone)
        assert "Times are in UTC" in reader.text("/")


@pytest.mark.parametrize("month", [3, 10])
def test_a_charts_days_start_at_midnight_across_a_change_of_the_clock(month):
    since = datetime(2026, month, 1, 15, tzinfo=ZoneInfo("America/New_York")).timestamp()
    with in_zone("America/New_York"):
        _, edges = steps_between(since, since + 40 * 86_400, 48)
        assert [local_time(each).hour for each in edges[1:-1]] == [0] * 40
