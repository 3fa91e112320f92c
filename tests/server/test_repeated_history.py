"""The server parses a history once for all the spans that repeat it. Each still reads as sent."""

import json
import random

import pytest
from support.otlp import PROTOBUF, export, export_request, span
from support.server import http_client, server  # noqa: F401

import gradewell as gw

SHAPES = (
    lambda items: {"messages": items},
    lambda items: {"messages": [items]},
    lambda items: {"messages": [items, [1]]},
    lambda items: {"messages": items, "files": [len(items)]},
    lambda items: {"messages": [items[0]], "more": items[1:]},
    lambda items: {"messages": [{"inner": items}]},
)
ITEMS = (1, True, 1.0, None, "],", '"]}', [], [2], {"a": [1]}, {"content": "연차"})


def histories():
    """Texts that grow, branch and repeat."""
    draw = random.Random(0)
    for shape in SHAPES:
        known = [[{"content": "Long. " * 200}]]
        for _ in range(25):
            known.append(draw.choice(known[-3:]) + draw.choices(ITEMS, k=draw.randrange(3)))
            yield json.dumps(shape(known[-1])) + draw.choice(("", "", "", " "))


def send_otlp(url, texts):
    chain = {"openinference.span.kind": "CHAIN"}
    steps = [span(n, 1, chain | {"input.value": text}) for n, text in enumerate(texts, 2)]
    export(url, export_request([span(1), *steps]), PROTOBUF)


def send_multipart(url, texts):
    parts = []
    for number, text in enumerate(["{}", *texts], 1):
        run = {"name": "step", "session_name": "shop", "start_time": 1e12 + number}
        parent = {"parent_run_id": f"{1:032x}"} if number > 1 else {}
        name = f"post.{number:032x}"
        parts += [(name, (None, json.dumps(run | parent))), (f"{name}.inputs", (None, text))]
    with http_client(url) as http:
        http.post("/runs/multipart", files=parts)


@pytest.mark.parametrize("send", [send_otlp, send_multipart])
def test_each_span_keeps_its_own_history(server, send):  # noqa: F811
    texts = list(histories())
    send(server.url, [*texts[:25], texts[24].rstrip()[:-2] + ",]}", *texts[25:]])
    spans = gw.Project.load("shop").trace(f"{1:032x}").spans[1:]
    stored = [json.dumps(each.inputs) for each in spans if "messages" in (each.inputs or ())]
    assert sorted(stored) == sorted(map(str.rstrip, texts))
