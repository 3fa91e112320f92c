"""The trace page: its tree, the chosen span, search, errors, and the way back to the list."""

import re
from dataclasses import replace

from playwright.sync_api import expect
from support.pages import LEAVE_KO, LEAVE_ZH, TRAVEL_EN, run_agent, send_traces, trial_of, words_of

from gradewell.records.ids import new_id
from gradewell.records.span import Span, Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.reports.html.timeline import first_errors, timeline_of
from gradewell.reports.html.values import readable
from gradewell.reports.wording import gist
from gradewell.server.web import traces
from gradewell.workspace.projects.ingest import ingest

POLICY = {"role": "system", "content": "# Policy\n\n" + "Be kind. " * 3000 + "\n\nNo zeppelins."}


def shift():
    """An agent that survives one error, and fails on a second. Its spans are by name."""
    root, spans = new_id(), {}

    def add(name, parent, kind, start, end, inputs=None, outputs=None, **more):
        identity, above = (new_id(), spans[parent].id) if parent else (root, None)
        spans[name] = Span(identity, root, above, name, kind, start, end, inputs, outputs, **more)

    asked = {"messages": [POLICY, {"role": "user", "content": "휴가를 쓰고 싶어요"}], "seed": 7}
    reply = {"messages": [{"role": "assistant", "content": "**연차는 15일**입니다. 휴가 OK"}]}
    found = {"documents": [{"page_content": "Fifteen days.", "metadata": {"source": "leave.md"}}]}
    add("agent", None, "chain", 1, 9, {"question": "Leave?"}, error="RuntimeError: no booking")
    add("plan", "agent", "chain", 1, 4)
    add("lookup", "plan", "tool", 1, 2, {"id": "A1"}, {"output": "Error: no such user"})
    add("chat", "plan", "llm", 2, 3, asked, reply, usage=Usage(90, 10, cost=0.25))
    add("http", "chat", "llm", 2, 3, usage=Usage(90, 10, cost=0.25))
    add("search", "plan", "retriever", 3, 4, {"query": "days off"}, found)
    add("act", "agent", "chain", 5, 9, error="TimeoutError: slow")
    add("book", "act", "tool", 5, 8, {"days": [1, 2]}, error="TimeoutError: slow")
    return spans


def send(server):
    spans = shift()
    ingest(server.store, [SpanUpdate.of_span(span, "hr") for span in spans.values()])
    return {name: span.id for name, span in spans.items()}


def test_an_error_begins_where_it_was_raised_and_a_call_counts_once():
    spans = shift()
    steps = timeline_of(list(spans.values()))
    assert [step.span.name for step in first_errors(steps)] == ["lookup", "book"]
    assert (steps[0].tokens, steps[0].cost) == (100, 0.25)

    spans["plan"].error = "KeyError: 'days'"  # its own, since it went on after `lookup` failed
    spans["unpriced"] = replace(spans["chat"], id="x", start=3.5, end=4, usage=Usage(1, 1))
    steps = timeline_of(list(spans.values()))
    assert [step.span.name for step in first_errors(steps)] == ["lookup", "plan", "book"]
    assert (steps[0].tokens, steps[0].cost) == (102, None)


def test_a_value_reads_without_brackets_and_says_what_it_leaves_out():
    value = '{"<b>": [{"<i>": 1, "to": "SEA"}, {"<i>": 2, "to": "JFK"}], "note": "", "ok": null}'
    words = words_of(str(readable(value)).replace("><", "> <"))
    assert words == '<b> <i> to 1 SEA 2 JFK note "" ok null'
    long = readable([{"text": "word " * 30}] * 1000, most=1000)
    assert re.search(r"9\d\d more items", long) and len(long) < 5000


def test_the_answer_of_recorded_messages_is_the_last_reply_whatever_their_field():
    said = [POLICY, {"role": "assistant", "content": "Booked."}, {"role": "user", "content": "Bye"}]
    assert gist({"traj": said}, "assistant") == "Booked."


def test_each_kind_of_span_reads_plainly_and_as_json(reader, server):
    ids = send(server)
    call = reader.text(f"/traces/{ids['chat']}/span")
    assert re.search(
        "Tokens in ?90.*seed 7.*System prompt.*more characters.*연차는 15일입니다", call
    )
    assert '"role"' not in call and "zeppelins" not in call
    assert "zeppelins" in reader.text(f"/traces/{ids['chat']}/span", view="whole")
    assert '"role": "system"' in reader.text(f"/traces/{ids['chat']}/span", view="raw")
    assert "1 document 1 leave.md Fifteen days." in reader.text(f"/traces/{ids['search']}/span")
    assert "The first error began in lookup." in reader.text(f"/traces/{ids['agent']}/panel")


def test_search_finds_what_a_person_can_read_in_any_span(reader, server):
    ids = send(server)
    for find, names in (
        ("zeppelins", ["chat"]),
        ("휴가가", ["chat"]),
        ("timeouterror", ["act", "book"]),
        ("fifteen leave.md", ["search"]),
        ("content", []),
        (ids["book"], ["book"]),
    ):
        found = reader.get(f"/traces/{ids['agent']}/matches", params={"find": find}).json()
        assert found["spans"] == [ids[name] for name in names], find


def test_a_very_long_tree_has_pages(reader, server, monkeypatch):
    monkeypatch.setattr(traces, "_STEPS_IN_TREE", 3)
    ids = send(server)
    html = reader.get(f"/traces/{ids['chat']}").text
    assert re.findall(r'id="s-(\w+)"', html) == [ids[x] for x in ("chat", "http", "search")]
    assert re.findall(r'class="more" href="[^"]*span=(\w+)', html) == [ids["lookup"], ids["act"]]


def test_going_up_and_on_keeps_the_list(reader, server):
    experiment = run_agent("first", wrong=[LEAVE_KO, TRAVEL_EN])
    own, other = (trial_of(experiment, x).id for x in (LEAVE_KO, TRAVEL_EN))
    moved = reader.get(f"/traces/{own}/next?show=failed&find=x&span={own}")
    assert moved.url.raw_path.decode() == f"/traces/{other}?show=failed"
    ended = reader.get(f"/traces/{other}/next?show=failed")
    assert "That was the last" in ended.text and LEAVE_ZH not in ended.text

    path, ids = send_traces(server.store)
    html = reader.get(f"/traces/{ids[1]}?show=failed&page=2").text
    assert f'href="{path}?show=failed&amp;page=2#t-{ids[1]}" data-key="u"' in html
    assert "failed" in words_of(re.search("<h1>.*</h1>", html)[0])  # by a thumbs-down
    moved = reader.get(f"/traces/{ids[1]}/next?show=failed")
    assert moved.url.raw_path.decode() == f"/traces/{ids[2]}?show=failed"


def test_a_trace_is_read_from_the_keyboard(tab, server):
    ids = send(server)
    # With a user in the address, as in the links that the SDK prints.
    tab.goto(f"{server.url.replace('//', '//gradewell@')}/traces/{ids['agent']}")
    name, shown = tab.locator("#span h2"), tab.locator("[role=treeitem]:visible")
    for key, chosen, rows in (
        ("ArrowDown", "plan", 8),
        ("ArrowLeft", "plan", 4),
        ("ArrowDown", "act", 4),
        ("e", "lookup", 8),
        ("e", "book", 8),
        ("ArrowLeft", "act", 8),
    ):
        tab.keyboard.press(key)
        expect(name).to_contain_text(chosen)
        expect(shown).to_have_count(rows)
    tab.keyboard.press("r")
    expect(tab.locator("#span .json")).to_have_text('"TimeoutError: slow"')
    tab.reload()
    expect(name).to_contain_text("act")
    tab.keyboard.press("r")
    tab.keyboard.press("o")
    expect(tab.locator(".exchange")).to_be_visible()

    current = "[...CSS.highlights.get('current-match') ?? []].map(x => x.startContainer.data)[0]"

    def expect_match_in(text):
        for _ in range(200):
            if text in (tab.evaluate(current) or ""):
                return
            tab.wait_for_timeout(50)
        raise AssertionError(text)

    tab.keyboard.press("ArrowDown")
    expect(name).to_contain_text("plan")
    tab.keyboard.press("/")
    tab.keyboard.insert_text("휴가")
    expect_match_in("싶어요")
    expect(shown).to_have_count(3)
    for key, text in (("Enter", "OK"), ("Shift+Enter", "싶어요")):
        tab.keyboard.press(key)
        expect_match_in(text)
    tab.get_by_role("searchbox").fill("zeppelin")  # past the cut of a folded text
    expect_match_in("No zeppelins.")
    expect(tab.locator("#span").get_by_text("No zeppelins.")).to_be_in_viewport()
