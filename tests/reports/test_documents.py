"""The summary on the terminal, in Markdown and in JUnit XML."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console
from support.results import ERROR, NOT_APPLICABLE, PAUSED, UNGRADED, results_of

import gradewell as gw
from gradewell.analysis.gates.result import Check, GateResult
from gradewell.analysis.summaries.summary import summarize
from gradewell.cli.app import run_command
from gradewell.evaluators import classification
from gradewell.records.span import Usage
from gradewell.reports.gate import draw_gate
from gradewell.reports.markdown import as_markdown
from gradewell.reports.summary import draw_summary

AWKWARD = "[bold]휴가[/] | <img src=x> ]]> ![a](b) `c` @team \x1b[2J\x00\n# 标题"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def drawn(renderable):
    console = Console(width=100, color_system=None)
    with console.capture() as captured:
        console.print(renderable)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


@pytest.fixture
def experiment():
    def target(inputs):
        if inputs["n"] == 0:
            raise ValueError(AWKWARD)
        return AWKWARD

    def verdict(inputs):
        if inputs["n"] == 1:
            raise ValueError(AWKWARD)
        return gw.Score("verdict", inputs["n"] > 2, AWKWARD)

    data = [{"inputs": {"question": AWKWARD, "n": n}} for n in range(4)]
    return gw.evaluate(target, data, [verdict], name="<b>*run*</b>", progress=False)


def test_the_summary_reads_in_plain_words():
    rows = [[1, 1], [1, 0], [ERROR, PAUSED], [UNGRADED, NOT_APPLICABLE]]
    results = results_of(correct=rows, tone=[["calm", "curt"]] * 4)
    results.columns["correct"].judges = {"embedded": 3, "openai:gpt-5": 1}
    results.experiment.git = {"commit": "abcdef123456", "dirty": True}
    results.judge_usage, results.error_kinds = Usage(1200, 30), {"timeout": 1}
    assert drawn(draw_summary(summarize(results), [])) == (
        """\
run
8 trials (4 examples × 2) · golden.csv version 1 · commit abcdef1 with uncommitted changes ·
finished

score    mean  95% interval  trials                                   judge
correct  0.50  0.06 to 0.94  3 of 6 passed, 1 ungraded, 1 not         embedded (3), openai:gpt-5 (1)
                             applicable
tone     –     –             calm 3, curt 3, 2 left out
Trials with no answer: 1 ended in an error and 1 paused. Such trials fail every pass/fail score.
Incomplete: 1 score ungraded. The means do not count them. The intervals are wider, because they
could have any value.

correct over k tries  k=1    k=2
all pass (pass^k)     0.500  0.333
any passes (pass@k)   0.500  0.667
1 flaky example (passed and failed): e1

judge usage  1,200 tokens in, 30 out · cost unknown
quality      75% completed · 1 paused
stability    12.5% errors (timeout 1)"""
    )


def test_classification_shows_its_confusion_matrix():
    data = [{"inputs": {"n": n}, "outputs": {"kind": "ab"[n // 3]}} for n in range(4)]
    run = gw.evaluate(lambda x: {"kind": "ab"[x["n"] // 2]}, data, classification, progress=False)
    rows = [line.split() for line in drawn(run).splitlines()]
    assert ["a", "1.00", "0.67", "0.80", "3", "2", "1"] in rows


@pytest.mark.parametrize("form", ["with text", "alone", "field"])
def test_an_image_is_not_printed_as_base64(form, capsys):
    url = "data:image/png;base64," + "QUJD" * 1000
    parts = [{"type": "image_url", "image_url": {"url": url}}]
    parts += [{"type": "text", "text": "이게 뭐야?"}] * (form == "with text")
    inputs = (
        {"photo": url} if form == "field" else {"messages": [{"role": "user", "content": parts}]}
    )
    unsure = gw.evaluator(lambda outputs: gw.Score(value=True, sure=False), key="ok")
    gw.evaluate(lambda inputs: "a", [{"inputs": inputs}], [unsure], progress=False)

    assert run_command(["show", "--unsure"]) == 0
    shown = capsys.readouterr().out
    assert "QUJD" not in shown
    assert ("이게 뭐야?" if form == "with text" else "[image/png]") in shown


def test_users_text_stays_text_on_the_terminal(experiment):
    shown = drawn(experiment)
    assert "[bold]휴가[/]" in shown and "\x1b" not in shown and "\x00" not in shown


def test_users_text_stays_text_in_markdown(experiment):
    experiment.export("report.md")
    page = MARKDOWN.render(Path("report.md").read_text(encoding="utf-8"))
    assert "&lt;b&gt;*run*&lt;/b&gt;" in page and "<td>1 of 3 passed, 1 ungraded</td>" in page
    assert not any(markup in page for markup in ("<img", "<a ", "<code", "<h1", "@team"))


@given(st.text("ab_*[]()<>&;#!`~|\\-+=1. \n", max_size=12))
def test_any_text_survives_markdown(text):
    page = MARKDOWN.parse(as_markdown(draw_gate(GateResult([Check("", True, text)], True), {})))
    after_heading = [token for token in page if token.type == "inline"][-1].children[4:]
    assert {token.type for token in after_heading} == {"text"}
    shown = "".join(token.content for token in after_heading).replace("\u2060", "")
    assert shown.split() == [":", *text.split()]


def test_markdown_puts_the_gate_first_and_names_the_examples_that_must_pass():
    data = [{"inputs": {"q": f"질문 {n}"}, "metadata": {"must_pass": n == 1}} for n in range(3)]
    ok = gw.evaluator(lambda outputs: outputs["output"], key="ok")
    before = gw.evaluate(lambda q: True, data, [ok], name="old", progress=False)
    after = gw.evaluate(lambda q: q != "질문 1", data, [ok], name="new", progress=False)
    after.export("report.md", gate=gw.Gate(against=before))

    text = Path("report.md").read_text(encoding="utf-8")
    titles = [line for line in text.splitlines() if line.startswith("## ")]
    assert titles == ["## Gate failed", "## new against old", "## new"]
    assert "- **FAILED**: Must-pass examples: 0 of 1 passed.\n  - 질문 1\n" in text


def test_junit_has_a_case_for_each_trial_and_check(experiment):
    experiment.export("report.xml", gate=gw.Gate(min={"verdict": 0.1}))
    trials, gate = ElementTree.parse("report.xml").getroot()
    assert [trials.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert [[each.tag for each in case] for case in trials] == [
        ["error"],
        ["error"],
        ["failure"],
        [],
    ]
    assert "<img src=x> ]]>" in trials[2][0].text
    assert [(case.get("name"), len(case)) for case in gate] == [
        ("complete", 1),
        ("verdict ≥ 0.1", 0),
    ]
