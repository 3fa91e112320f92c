"""The parts of the templates that compute, and the documents that stand alone."""

import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from support.pages import TRAVEL_EN, run_agent, words_of

import gradewell as gw
from gradewell.records.span import Span
from gradewell.records.transcript import Message, ToolCall, Transcript
from gradewell.reports.html.charts import Datum, chart
from gradewell.reports.html.conversation import conversation_of
from gradewell.reports.html.text import difference, excerpt
from gradewell.reports.html.timeline import timeline_of
from gradewell.workspace.export import html as documents

TEXT = st.text("ab 年假연차<>&\"'", max_size=30)


@given(TEXT, TEXT)
def test_a_difference_holds_both_texts(before, after):
    html = str(difference(before, after, always=True))
    assert words_of(re.sub("<del>.*?</del>", "", html)) == " ".join(after.split())
    assert words_of(re.sub("<ins>.*?</ins>", "", html)) == " ".join(before.split())


@given(TEXT, st.lists(TEXT.filter(bool), max_size=3))
def test_marking_words_adds_marks_and_nothing_else(text, words):
    html = excerpt(text, words)
    assert words_of(html) == " ".join(text.split())
    assert set(re.findall(r"</?(\w*)", html)) <= {"bdi", "mark"}


def test_an_excerpt_reaches_a_word_deep_in_a_text():
    assert "<mark>年假</mark>" in excerpt("无" * 5000 + "年假" + "无" * 5000, ["年假"])


def test_quotations_are_marked_where_the_assistant_made_them():
    call = ToolCall("send", {"body": "See you on Tuesday,\n2 PM."}, "1", result="sent")
    said = [Message("user", "Is Tuesday fine?"), Message("assistant", "", [call])]
    quotations = ("Tuesday", "see you on tuesday 2 pm", "[tool call: send]", "on Friday", None)
    rulings = [{"criterion": "c", "met": True, "quotation": each} for each in quotations]
    talk = conversation_of(Transcript(said), {"k": gw.Score(details={"criteria": rulings})}, "t")

    [drawn] = talk.turns[1].calls
    body = drawn.arguments["body"]
    assert [body.text[x.start : x.end] for x in body.marks] == ["Tuesday", body.text[:-1]]
    assert ">send</mark>" in drawn.name.html() and not talk.turns[0].said.marks
    assert [bool(each.anchor) for each in talk.criteria["k"]] == [True, True, True, False, False]


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 9), st.none() | st.floats(0, 9))))
def test_a_timeline_has_each_span_once_whatever_their_parents(children):
    spans = [Span("0", "0", None, "root", "chain", 1, 2)]
    for number, (parent, start, end) in enumerate(children, 1):
        spans.append(Span(str(number), "0", str(parent), "step", "tool", start, end))
    steps = timeline_of(spans)
    assert sorted(step.span.id for step in steps) == sorted(span.id for span in spans)
    assert all(0 <= step.left < step.left + step.width <= 100.6 for step in steps)


@given(st.lists(st.none() | st.floats(-1e12, 1e12), max_size=9))
def test_a_chart_keeps_its_values_in_order_and_inside(values):
    points = chart("", "line", [Datum("", value) for value in values]).points
    drawn = sorted((x for x in points if x.y is not None), key=lambda x: -x.datum.value)
    assert [0, *(x.y for x in drawn), 100] == sorted([0, *(x.y for x in drawn), 100])


def test_a_report_is_one_file_and_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(documents, "REPORT_TRIALS", 3)
    run_agent("run", wrong=[TRAVEL_EN]).export("report.html")
    html = Path("report.html").read_text("utf-8")
    assert all(link.startswith("#") for link in re.findall(r'(?:href|src)="([^"]*)', html))
    assert "<script" not in html and "url(" not in html
    said = words_of(html).partition("failures first, 3 of 4")[2]
    assert re.search(f"failed.*{TRAVEL_EN[:-1]}.*The figure is absent.*passed", said)
    assert "The handbook's page on leave." in said


def test_a_notebook_draws_an_experiment_and_a_comparison_with_a_file():
    old, new = run_agent("old"), run_agent("new", wrong=[TRAVEL_EN])
    old.export("old.jsonl")
    assert "3 of 4 passed" in words_of(new._repr_html_())
    assert "broken in correct" in words_of(gw.compare("old.jsonl", new)._repr_html_())
