"""Targets and instrumentations can send anything, and no reader may fail on it."""

import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from support.traced import root, span

from gradewell import wire
from gradewell.analysis.measures import measure
from gradewell.records.values import plain
from gradewell.wire.otel import describe_span
from gradewell.wire.streams import has_content, join_chunks
from gradewell.wire.trace_ends import ends_of
from gradewell.wire.transcript import transcript_of

SOURCE = "".join(
    path.read_text("utf-8") for path in sorted(Path(wire.__file__).parent.glob("*.py"))
)
WORDS = sorted(set(re.findall(r'"([\w.]+)"', SOURCE)))
KEYS = ["role", "type", "content", "tool_calls", "messages", "usage", "name", "id", "output"]
KINDS = ["chain", "llm", "tool", "retriever", "embedding"]
DIALECTS = [
    {},
    *({"ai.operationId": name} for name in ("ai.toolCall", "ai.doStream", "ai.generateText")),
    *({f"{by}.span.kind": kind} for by in ("traceloop", "langsmith") for kind in KINDS),
]
CONTENT = list(filter(re.compile(r"\.(prompt|messages|input|output|result|toolC)").search, WORDS))


def value_from(random, depth):
    """Made of the words that the readers look for, so that it gets past their first checks."""
    roll = random.random()
    if not depth or roll < 0.35:
        return random.choice(
            [None, True, 0, 7, -1.5, "", "assistant", "tool", random.choice(WORDS)]
        )
    if roll < 0.6:
        return [value_from(random, depth - 1) for _ in range(random.randrange(3))]
    return fields_from(random, depth)


def fields_from(random, depth=4):
    names = random.sample(KEYS, random.randrange(3)) + random.sample(WORDS, random.randrange(4))
    return {name: value_from(random, depth - 1) for name in names}


@settings(max_examples=400)
@given(st.randoms(use_true_random=True))
def test_any_values_in_any_tree_give_a_consistent_reading(random):
    inputs, outputs = fields_from(random), fields_from(random)
    spans = [root(inputs=inputs, outputs=outputs)]
    for number in range(random.randrange(6)):
        parent, start = random.choice(["root", *(f"s#{n}" for n in range(6))]), random.randrange(4)
        made = span(f"s#{number}", random.choice(KINDS), start, start + 1, parent)
        made.inputs, made.outputs = fields_from(random), fields_from(random)
        if random.random() < 0.4:
            attributes = random.choice(DIALECTS) | fields_from(random)
            attributes[random.choice(CONTENT)] = value_from(random, 4)
            describe_span(made, attributes, [(random.choice(WORDS), fields_from(random))])
        spans.append(made)
    before = plain([(each.inputs, each.outputs) for each in spans])

    calls = transcript_of(inputs, outputs, spans).tool_calls

    for top in (spans[0], root()):
        asked, answered = ends_of([top, *spans[1:]])
        assert isinstance(asked, dict) and isinstance(answered, dict | None)
    assert measure(spans).tool_calls == sum(call.ran for call in calls)
    assert [call.step for call in calls] == sorted(call.step for call in calls)
    assert plain([(each.inputs, each.outputs) for each in spans]) == before


@settings(max_examples=400)
@given(st.randoms(use_true_random=True))
def test_any_chunks_join_into_a_plain_value(random):
    chunks = [value_from(random, 4) for _ in range(random.randrange(4))]

    assert plain(joined := join_chunks(chunks)) == joined
    assert all(type(has_content(chunk)) is bool for chunk in chunks)
