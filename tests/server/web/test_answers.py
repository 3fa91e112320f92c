"""The answer of an agent that acts, wherever a trial is shown, and the Compare page."""

import json
import re
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import gradewell
from support.pages import LEAVE_KO, LEAVE_ZH, TRAVEL_EN, TRAVEL_KO, run_agent, words_of

import gradewell as gw
from gradewell.records.example import Example
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate
from gradewell.records.trial import Measures, Status, Trial
from gradewell.reports.answer import answer_of, answers_of
from gradewell.reports.html.parting import partings
from gradewell.reports.html.text import brief_difference, one_side
from gradewell.workspace.projects.ingest import ingest

MAIL = {"from": "priya@example.com", "subject": "Export limit", "body": "Did the limit change?"}
LETTER = {"to": "priya@example.com", "text": "Hi Priya, the limit did not change. I will look."}


def talk(*calls, reply=None, asked="Please help."):
    """Messages in which each (tool, arguments, result) is called in turn."""
    messages = [{"role": "user", "content": asked}]
    for n, (name, arguments, result) in enumerate(calls):
        call = {"id": f"c{n}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        if result is not None:
            text = result if isinstance(result, str) else json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": text})
    return messages + [{"role": "assistant", "content": reply}] * bool(reply)


def trial_with(messages):
    return Trial("t", Example({"q": "?"}), 0, Status.DONE, {"messages": messages}, Measures())


def marks(html, tag):
    return [words_of(each) for each in re.findall(f"<{tag}>(.*?)</{tag}>", html, re.S)]


@pytest.mark.parametrize(
    ("arguments", "result", "acts"),
    [
        (LETTER, "Queued as 81f2", True),
        ({"받는사람": "민수", "본문": "화요일 오후 두 시에 뵙겠습니다."}, "보냈습니다", True),
        ({"收件人": "王磊", "正文": "周四上午十点可以，会议室见。"}, "已发送", True),
        ({"order": "A11"}, {"ok": True}, True),
        ({"order": "A11"}, "Done.", True),
        ({"order": "A11"}, {"status": "success", "total": 22}, False),
        ({"city": "Seoul"}, "Sunny", False),
        ({"query": "parental leave policy in weeks", "k": 5}, "No results", False),
        ({"question": "How many weeks of leave do parents get?"}, "leave.md", False),
        ({"from": "JFK", "to": "SEA", "day": "2027-03-02"}, [], False),
        ({"sql": "SELECT count(*) FROM orders WHERE status = 'done';"}, "17", False),
        ({"code": "x = load(path)\nprint(x.mean())"}, "mean 4.5", False),
        ({"thought": "I should look at the order first. Then I can answer."}, "", False),
        ({"text": "Please help. My kettle leaks badly."}, "complaint", False),
    ],
)
def test_an_action_is_known_by_its_arguments_and_result(arguments, result, acts):
    asked = "Please help. My kettle leaks badly."
    answer = answer_of(trial_with(talk(("f", arguments, result), reply="So it is.", asked=asked)))
    assert (len(answer.actions), answer.said) == (acts, {"reply": "So it is."})


def test_a_record_that_comes_back_changed_shows_an_action():
    order = {"id": "A11", "item": "lamp", "status": "pending"}
    read, write = ("f", {"id": "A11"}, order), ("g", {"id": "A11"}, order | {"status": "gone"})
    answer = answer_of(trial_with(talk(read, write, ("f", *write[1:]), reply="It is gone.")))
    assert [each.tool for each in answer.actions] == ["g"]
    # By itself, a run that did not read the order first shows no action. Beside the other it does.
    both = answers_of([trial_with(talk(*x, reply="Gone.")) for x in ((read, write), (write,))])
    assert both[0].actions == both[1].actions == answer.actions


def test_an_agent_that_says_nothing_answers_with_what_it_tried():
    def outcomes(*calls):
        return [(x.tool, x.outcome) for x in answer_of(trial_with(talk(*calls))).actions]

    failed, end = ("send", LETTER, "Error: no such address"), ("end", {}, "Finished.")
    assert outcomes(failed, end) == [("send", "failed")]
    assert outcomes(failed, ("send", LETTER, "Sent"), end) == [("send", "done")]
    assert outcomes(("refund", {"order": "A11"}, None)) == [("refund", "requested")]
    looked_up = answer_of(trial_with(talk(("f", {"city": "Seoul"}, "Sunny, 21 degrees"))))
    assert (looked_up.actions, looked_up.said) == ([], {"reply": "Sunny, 21 degrees"})


def mail_agent(name, text):
    @gw.trace(kind="tool")
    def calendar(day):
        return "Free from 09:00 to 11:00, and from 14:00 to 16:00"

    @gw.trace(kind="tool")
    def post(to, text):
        return f"Sent to {to}"

    @gw.trace(kind="tool")
    def end():
        return "Finished."

    def agent(inputs):
        calendar("Tuesday")
        post(inputs["mail"]["from"], text)
        return {**inputs, "output": end()}

    def polite(outputs):
        return False

    return gw.evaluate(agent, [{"inputs": {"mail": MAIL}}], [polite], name=name, progress=False)


def test_the_mail_is_the_answer_everywhere(reader):
    run = mail_agent("run", LETTER["text"])
    [trial] = run.trials()
    reader.post("/experiments/run/queue").raise_for_status()
    [queue] = {x for x in reader.links("/queues") if re.fullmatch(r"/queues/\w{32}", x)}
    run.export("report.html")
    lists = [reader.text("/experiments/run"), reader.text(queue), words_of(run._repr_html_())]
    for text in (*lists, " ".join(gradewell("show", "run").out.split())):
        assert re.search(f"Export limit.*post.*{LETTER['text']}", text)
        assert "Finished." not in text and '"subject"' not in text
    assert len(reader.questions("/experiments/run", q="look")) == 1  # a word of the mail only
    pages = (f"/traces/{trial.id}", f"/traces/{trial.id}/panel", f"{queue}/items/{trial.id}")
    for text in (*map(reader.text, pages), words_of(Path("report.html").read_text("utf-8"))):
        assert re.search(f"Answer ?post ?to ?priya@example.com ?{LETTER['text']}", text)


def test_a_production_trace_shows_the_mail_that_only_its_model_calls_hold(reader, server):
    messages, root = talk(("post", LETTER, "Sent"), reply="I wrote to her."), "a" * 32
    at = time.time() - 60
    spans = [Span(root, root, None, "agent", "chain", at, at + 9, {"q": "Hi"}, {"a": "I wrote."})]
    for n in (1, 3):
        ends = {"messages": messages[:n]}, {"choices": [{"message": messages[n]}]}
        spans.append(Span(str(n) * 32, root, root, "model", "llm", at + n, at + n + 1, *ends))
    ingest(server.store, [SpanUpdate.of_span(each, "shop") for each in spans])
    listed = reader.text("/projects/shop")
    assert re.search(f"post.*{LETTER['text']}.*I wrote", listed)


@pytest.mark.parametrize(
    ("old", "new", "gone", "come"),
    [
        ("See you on Tuesday. Best, Sam", "See you on Friday. Best, Sam", "Tuesday", "Friday"),
        ("화요일 오후 두 시에 뵙겠습니다.", "금요일 오후 두 시에 뵙겠습니다.", "화요일", "금요일"),
        ("周四上午十点可以，会议室见。", "周五上午十点可以，会议室见。", "四", "五"),
    ],
)
def test_compare_marks_the_words_of_the_mail_and_where_the_runs_parted(
    reader, old, new, gone, come
):
    mail_agent("old", old)
    [trial] = mail_agent("new", new).trials()
    listed = reader.get("/compare?e=old&e=new").text.partition("<tbody>\n    <tr id=")[2]
    assert (marks(listed, "del"), marks(listed, "ins")) == ([gone], [come])
    parted = reader.get("/compare/examples/1?e=old&e=new").text.partition("runs parted")[2]
    assert "after 3 equal steps" in parted
    assert (marks(parted, "del"), marks(parted, "ins")) == ([gone], [come])
    [turn] = re.findall(f'/traces/{trial.id}#(turn-\\d+)"', parted)
    step = reader.get(f"/traces/{trial.id}").text.partition(f'id="{turn}"')[2]
    assert new in step.partition('id="turn-')[0]


def test_compare_shows_the_fields_of_state_that_differ(reader):
    class Shop:
        def __init__(self):
            self.order = {"status": "pending", "address": "home"}

    def run(name, **changes):
        def agent(inputs):
            gw.environment().order.update(changes)
            return "Done."

        gw.evaluate(agent, [{"inputs": {"q": "?"}}], [], environment=Shop, name=name)

    run("old", status="cancelled")
    run("new", address="office")
    run("idle")
    assert "order.status pending → cancelled" in reader.text("/experiments/old")
    assert "Changed nothing" in reader.text("/experiments/idle")
    html = reader.get("/compare?e=old&e=new").text.partition("<tbody>\n    <tr id=")[2]
    assert (marks(html, "del"), marks(html, "ins")) == (["cancelled"], ["office", "pending"])


def test_a_three_way_comparison_names_the_candidate_and_filters_by_it(reader):
    run_agent("base", wrong=[LEAVE_KO])
    a, b = run_agent("a", wrong=[TRAVEL_EN]), run_agent("b", wrong=[LEAVE_KO], crashes=[LEAVE_ZH])

    def listed(**filters):
        return reader.questions("/compare", e=["base", "a", "b"], **filters)

    text = reader.text("/compare", e=["base", "a", "b"])
    rows = f"broken by b.*?{LEAVE_ZH}.*?broken by a.*?{TRAVEL_EN[:-1]}.*?fixed by a.*?{LEAVE_KO}"
    assert re.search(rows, text) and len(re.findall("(?:broken|fixed) by", text)) == 3
    assert listed(show="broken", candidate=a.id) == [TRAVEL_EN]
    assert listed(candidate=b.id) == listed(error="RuntimeError") == [LEAVE_ZH]
    assert listed(show="all", sort="-score:correct") == [LEAVE_KO, TRAVEL_KO, LEAVE_ZH, TRAVEL_EN]
    assert listed(show="all", **{"metadata.topic": "travel"}) == [TRAVEL_EN, TRAVEL_KO]
    assert listed(q="15일") == listed(show="all", **{"score.correct": "fixed"}) == [LEAVE_KO]
    assert "baseline" in reader.text("/compare/variants", e=["base", "a", "b"])
    assert "look_up (8)" in reader.text("/compare/tools", e=["base", "a", "b"])
    assert reader.get("/compare/examples/9?e=a&e=b").status_code == 404
    assert reader.get("/compare?e=a&e=b&sort=nothing").status_code == 400


def test_a_changed_prompt_or_greeting_does_not_hide_the_first_call_that_differs():
    def run(prompt, asked, day):
        calls = ("find", {"user": "mia"}, '{"id": 7}'), ("book", {"day": day}, "Done.")
        return trial_with([{"role": "system", "content": prompt}, *talk(*calls, asked=asked)])

    old = run("Be brief.", "Hi", "Monday")
    parted, same = partings([old, run("Be kind.", "Hello", "Friday"), old])
    assert (parted.first.number, parted.first.after.kind) == (1, "user")
    assert (parted.first_call.number, parted.first_call.after.texts) == (2, {"day": "Friday"})
    assert parted.prompt_diff == "-Be brief.\n+Be kind."
    assert (same.first, same.first_call, same.prompt_diff) == (None, None, "")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(*[st.text("ab 가。周<&\n", max_size=80)] * 2, st.integers(0, 400))
def test_a_difference_is_visible_in_a_list_and_never_markup(before, after, shared):
    old, new = ("same " * shared + text for text in (before, after))
    html = str(brief_difference(old, new))
    assert old == new or re.search("<(ins|del)>", html)
    for each in (html, str(one_side(old, new, "del")), str(one_side(old, new, "ins"))):
        assert set(re.findall("</?([^ >]*)", each)) <= {"bdi", "ins", "del", "div"}


def test_a_reference_that_is_a_structure_is_read_without_json(reader):
    actions = [{"name": "cancel_order", "arguments": {"order_id": "A12"}}]
    examples = [{"inputs": {"question": "Cancel it."}, "outputs": {"expected_actions": actions}}]
    [trial] = gw.evaluate(lambda inputs: "No.", data=examples, name="run", progress=False)
    assert "name: cancel_order, arguments: (order_id: A12)" in reader.text("/experiments/run")
    shown = words_of(reader.get(f"/traces/{trial.id}").text.replace("><", "> <"))
    assert "Reference name cancel_order arguments order_id A12" in shown
