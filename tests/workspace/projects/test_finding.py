"""Searching, filtering, grouping and diagnosing a project's traces."""

import re
import sqlite3
import time
from uuid import UUID

import pytest
from support.commands import gradewell
from support.production import request, send, thumb, under
from support.traffic import traffic, turn

import gradewell as gw
from gradewell.records.ids import new_id
from gradewell.records.trace_filter import TraceFilter
from gradewell.workspace.projects import searching

SYSTEM = {"role": "system", "content": "Never promise a voucher."}


def shop():
    return gw.Project.load("shop")


def questions(**filters):
    return "".join(each.inputs["question"][0] for each in shop().traces(**filters))


@pytest.fixture
def four(any_store):
    """Traces whose questions start with A, B, C and D, the newest first."""
    now, kim = time.time(), {"user_id": "kim", "plan": "pro", "seats": 3, "ls_run_depth": "0"}
    a = turn(
        now - 10, question="A 고양이가 아파요", tools=["lookup_order"], metadata=kim, tags=["vip"]
    )
    b = turn(
        now - 20, question="B 고양시 École", failed_tool="refund", prompt="support@1", latency=4
    )
    b[0].metadata, b[0].thread_id = {"user_id": "kim2", "plan": "free"}, "chat-1"
    c = turn(now - 30, question="C", model="claude", error="TimeoutError: slow", prompt="support@2")
    c[0].thread_id, c[0].metadata, c[0].tags = "chat-10", kim, ["vip", "graph:step:1"]
    d = turn(now - 9000, question="D", tools=["lookup_order", "refund"], latency=2)
    a[1].inputs = {"messages": [SYSTEM, {"role": "tool", "content": "Parcel is in Busan"}]}
    send(*a, *b, *c, *d, thumb(a[0], True), thumb(b[1], False, comment="너무 느려요"))
    send(thumb(a[0], 0.2, "tone", "evaluator"), thumb(d[0], 0.9, "tone", "evaluator"))
    return a, b, c, d


def test_search_reads_all_that_a_person_can(four):
    a, b, _, _ = four
    link = f"http://localhost:8765/traces/{UUID(b[0].id)}?view=raw"
    for search, found in {
        "question": "",
        "user_id": "",
        "voucher": "",
        "고양이": "A",
        "ecole": "B",
        "lookup_order": "AD",
        '"upstream said 503"': "B",
        "timeouterror": "C",
        "kim2": "B",
        "KIM busan": "A",
        "느려요": "B",
        str(UUID(a[0].id)).upper(): "A",
        a[2].id: "A",
        link: "B",
        f"{a[0].id} {b[0].id}": "AB",
        new_id(): "",
    }.items():
        assert questions(search=search) == found, search


def test_filters_and_orders(four):
    for filters, found in (
        ({"user": "kim"}, "AC"),
        ({"user": ["kim2", "(none)"]}, "BD"),
        ({"tag": "vip", "model": "claude"}, "C"),
        ({"tag": "graph:step:1"}, ""),
        ({"metadata": {"plan": "pro", "seats": 3}}, "AC"),
        ({"metadata": {"ls_run_depth": "0"}}, "AC"),
        ({"tool": "refund"}, "BD"),
        ({"tool": "refund", "since": "1h"}, "B"),
        ({"failed_tool": "refund"}, "B"),
        ({"prompt": "support@2"}, "C"),
        ({"prompt": "support"}, "BC"),
        ({"thread": "chat-1"}, "B"),
        ({"error": "TimeoutError"}, "C"),
        ({"only": "disliked"}, "B"),
        ({"only": "failed"}, "BC"),
        ({"sort": "-latency", "limit": 2}, "BD"),
        ({"sort": "score:tone"}, "ADBC"),
        ({"sort": "-score:tone"}, "DABC"),
    ):
        assert questions(**filters) == found, filters
    report = shop().report(user="kim")
    assert (report.total.requests, report.error_kinds) == (2, {"TimeoutError": 1})
    assert (report.feedback["thumb"].mean, report.scores["tone"].mean) == (1, 0.2)
    assert shop().report(user="kim2").feedback["thumb"].mean == 0
    for wrong in ({"usr": "kim"}, {"only": "bad"}, {"sort": "size"}, {"metadata": "plan"}):
        with pytest.raises(gw.BadInput):
            shop().traces(**wrong)


def test_a_breakdown_counts_a_trace_under_each_of_its_values(four):
    tools = shop().breakdown("tool").groups
    assert {x: (its.traces, its.failed) for x, its in tools.items()} == {
        "lookup_order": (2, 0),
        "refund": (2, 1),
        "(none)": (1, 1),
    }
    assert (tools["refund"].cost, tools["refund"].latency.p50) == (0.02, pytest.approx(3))
    assert tools["lookup_order"].scores["tone"].mean == pytest.approx(0.55)
    pro = shop().breakdown("plan", "1h").groups["pro"]
    assert (pro.error_rate.mean, pro.error_rate.low) == (0.5, pytest.approx(0.0126, abs=1e-4))
    users = shop().breakdown("user_id", limit=1, tag="(none)")
    assert (list(users.groups), users.all_groups) == (["kim2", "(none)"], 2)
    with pytest.raises(gw.BadInput, match="Did you mean `plan`"):
        shop().breakdown("plam")


def test_the_index_follows_updates_pruning_and_a_rebuild(project):
    secret = "sk-proj-4fT9xQ2mB7vL1cZ8nR5wK3yH"
    old, new = request(9000, question="O", tags=["a"]), request(question="N", tags=["b"])
    http = request(question="H", metadata={"token": secret})
    http.inputs, agent = (
        None,
        under(http, inputs={"question": "H"}, metadata={"user.id": 7, "v": 2}),
    )
    send(old, new, http)
    send(under(new, name="late", kind="tool"), agent)
    assert [questions(tag="a"), questions(tag="b", tool="late")] == ["O", "N"]
    assert [each.id for each in shop().traces(user=7, metadata={"v": 2})] == [http.id]
    shop().prune("1h")
    with sqlite3.connect(project / ".gradewell/store.db") as database:
        values = {value for (value,) in database.execute("SELECT value FROM trace_facets")}
        database.execute("DELETE FROM rollups")
    database.close()
    assert values == {"b", "late", "7", "2", "[hidden]"}
    assert questions(tag="b") == "N"
    send(request(1, question="X", tags=["b"]))
    assert questions(tag="b") == "XN"


def test_a_few_traces_among_many_have_the_same_verdicts(four):
    send(*(request(500 + number) for number in range(50)))
    assert [questions(user="kim2", only="disliked"), questions(user="kim", only="passed")] == [
        *"BA"
    ]
    assert shop().report(user="kim2").feedback["thumb"].mean == 0
    assert shop().breakdown("plan", user="kim").groups["pro"].scores["tone"].mean == 0.2


def test_a_long_search_says_what_it_left_unread(monkeypatch):
    monkeypatch.setattr(searching, "ALWAYS_READ", 10)
    send(*(request(n + 1, question="late", metadata={"user_id": f"u{n}x"}) for n in range(200)))
    quick = searching.Effort(enough=20, reads_text=False)
    for search, effort, expected in (
        ("late", quick, (50, 150, False)),
        ("u199x", quick, (1, 150, True)),
        ("U199X", quick, (1, 0, False)),
        ("late", searching.WHOLE, (200, 0, False)),
    ):
        with shop().selected(TraceFilter(search=search), effort) as found:
            assert (len(found), found.unsearched, found.is_indexed) == expected


def test_a_diagnosis_finds_a_planted_cause_and_a_planted_change():
    def slower(traits):
        traits |= {"prompt": "support@2", "latency": 2 * traits["latency"]}

    send(*traffic(0, 300, cause=lambda x: 0.6 * ("refund" in x["tools"]), change=slower))
    [finding] = gw.diagnose("shop").findings
    assert re.fullmatch(r"\d+ of \d+ disliked traces called `refund`; .* did", finding.summary)
    change = shop().diagnose("1d", key="error").change
    assert {(x.name, x.verdict) for x in change.figures if x.p < 0.05} == {("latency", "worse")}
    assert {(x.pattern, x.after > x.before) for x in change.shifts} == {
        ("had `prompt` = `support@2`", True),
        ("had `prompt` = `support@1`", False),
    }


def test_one_unhappy_user_is_not_a_pattern():
    now, items = time.time(), []
    for number in range(120):
        is_harsh = number % 4 == 0
        who = {"user_id": "lee", "region": "jeju"} if is_harsh else {"user_id": f"u{number % 31}"}
        root = request(start=now - 1000 + number, metadata=who)
        items += [root, thumb(root, not is_harsh and number % 17 > 0)]
    send(*items)
    [outcome] = shop().diagnose().outcomes
    assert outcome.findings == []
    assert "30 of 36 disliked traces came from the user `lee`" in outcome.observations[0].summary


def test_a_cause_of_errors_is_found_in_one_users_traffic():
    now = time.time()
    for number in range(60):
        broken = {"failed_tool": "refund", "error": "KeyError: x"} if number % 4 == 0 else {}
        send(*turn(now - 100 + number, metadata={"user_id": "bot"}, **broken))
    [finding] = shop().diagnose().findings
    assert finding.pattern == "got an error from `refund`"


def test_the_commands(four):
    grouped = gradewell("show", "shop", "--by", "model", "--tag", "vip", "--json").json
    assert (grouped["requests"], list(grouped["by"]["groups"])) == (2, ["claude", "gpt-4o"])
    assert re.search(r"pro +2 +1 +50%", gradewell("show", "shop", "--by", "plan").out)
    listed = gradewell("show", "shop", "--metadata", "plan=free", "--search", "École").out
    assert "1 request" in listed and "너무 느려요" in listed
    assert "1 of 4 traces ended in an error" in gradewell("diagnose", "shop").out
    assert gradewell("diagnose", "shop", "--since", "1h", "--json").json["findings"] == []
    assert "KEY=VALUE" in gradewell("show", "shop", "--metadata", "plan").err
