"""A project's list, filters, breakdown and diagnosis."""

import re
import time
from hashlib import blake2b

from support.pages import MARKUP
from support.production import request, send, thumb
from support.traffic import turn

import gradewell as gw


def test_the_tabs_share_the_filters(reader):
    now, traces = time.time(), []
    for number in range(40):
        broken = {"failed_tool": "refund", "error": "KeyError: x"} if number % 4 == 0 else {}
        about = {"user_id": f"u{number}", "plan": ("free", "pro")[number % 2], MARKUP: MARKUP}
        traces.append(turn(now - 99 - number, question=f"Q{number}", metadata=about, **broken))
    send(*(span for each in traces for span in each), thumb(traces[1][0], False, comment="Rude"))
    path = f"/projects/{gw.Project.load('shop').id}"

    assert reader.questions(path, q="rude") == reader.questions(path, show="disliked") == ["Q1"]
    assert reader.questions(path, user=["u3", "u4"], sort="start") == ["Q4", "Q3"]
    assert reader.questions(path, **{"score.thumb": "failed", "max.latency": 2}) == ["Q1"]
    assert "Requests 20 Error rate 50%" in reader.text(path, **{"metadata.plan": "free"})
    assert "Requests 10" in reader.text(f"{path}/charts", tool="refund")
    grouped = reader.text(f"{path}/breakdown", by="plan", sort="errors")
    assert re.search(r"pro 20\s?50% 1.*free 20\s?50% 10", grouped)
    assert "10 of 10 failed traces got an error from refund" in reader.text(f"{path}/findings")
    assert "not in this list" in reader.text(path, q=traces[0][2].id, since="1min")
    assert reader.get("/projects", params={"q": traces[0][0].id}).url.path.endswith(traces[0][0].id)
    following = reader.get(f"/traces/{traces[0][0].id}/next", params={"show": "errors"})
    assert following.url.path.endswith(traces[4][0].id)
    for tab in ("", "/charts", "/breakdown", "/diagnosis", "/findings", "/filters", "/figures"):
        asked = {"by": MARKUP, f"metadata.{MARKUP}": MARKUP, "since": "1h"}
        assert MARKUP not in reader.get(path + tab, params=asked).raise_for_status().text


def test_a_chart_spans_its_keys_scale(reader):
    gw.declare_scale("stars", 1, 5)
    send(root := request(), thumb(root, 1, key="stars"))
    charts = reader.text(f"/projects/{gw.Project.load('shop').id}/charts")
    assert "5.00" in charts.partition("Users' stars")[2]


def test_many_columns_scroll_inside_the_list(tab):
    spans = turn(time.time() - 99, failed_tool="refund", metadata={"user_id": "anya_garcia_5901"})
    send(*spans, *(thumb(spans[0], 1, key=f"a rather long key {n}") for n in range(3)))
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(f"/projects/{gw.Project.load('shop').id}")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 1280


def test_opentelemetrys_ids_find_a_trace(reader):
    trace_id, span_id = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    start = time.time_ns() - 10**9
    span = {"traceId": trace_id, "spanId": span_id, "name": "agent", "startTimeUnixNano": start}
    sent = {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
    reader.post("/v1/traces", json=sent).raise_for_status()
    stored = blake2b(bytes.fromhex(trace_id), digest_size=8).hexdigest() + span_id
    for pasted in (trace_id, span_id, f"00-{trace_id}-{span_id}-01", trace_id[:12]):
        assert [each.id for each in gw.Project.load("default").traces(search=pasted)] == [stored]
