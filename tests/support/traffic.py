"""A support agent's production traffic, in which users and threads differ among themselves."""

import random
import time

from support.production import request, thumb, under

from gradewell.records.period import DAY
from gradewell.records.span import Usage

TOOLS = ("lookup_order", "refund", "track_parcel", "search_faq")


def turn(start, *, tools=(), failed_tool=None, model="gpt-4o", prompt=None, **of_root):
    """A trace's spans, the root first."""
    root = request(start=start, **of_root)
    call = under(root, kind="llm", model=model, usage=Usage(100, 10, cost=0.01))
    call.metadata = {"gradewell_prompt": prompt} if prompt else None
    steps = [under(root, name=each, kind="tool", outputs={"output": "ok"}) for each in tools]
    if failed_tool:
        steps.append(under(root, name=failed_tool, kind="tool", error="Upstream said 503"))
    return [root, call, *steps]


def traffic(seed, size=400, users=40, cause=lambda traits: 0.0, change=lambda traits: None):
    """Two days of spans and thumbs. Some users are busy, and some users and threads are harsh.

    `cause` gives the added chance of a thumbs-down. `change` alters the second day's traits.
    """
    draw, first, items = random.Random(seed), time.time() - 2 * DAY, []
    people = [
        {
            "user_id": f"user-{number}",
            "plan": draw.choice(("free", "pro", "team")),
            "region": draw.choice(("kr", "cn", "us", "de")),
        }
        for number in range(users)
    ]
    harshness = [draw.betavariate(0.5, 2.5) for _ in people]
    busyness = [1 / (1 + number) ** 0.7 for number in range(users)]
    made = 0
    while made < size:
        [who] = draw.choices(range(users), busyness)
        start, topic = first + draw.uniform(60, 2 * DAY - 600), draw.choice(TOOLS)
        thread, mood, tag = f"chat-{made}", draw.choice((0, 0, 0.2)), draw.choice(("web", "app"))
        for number in range(draw.randint(1, 4)):
            traits = {
                "tools": [topic if draw.random() < 0.6 else draw.choice(TOOLS)],
                "model": draw.choice(("gpt-4o", "gpt-4o", "gpt-4o-mini")),
                "prompt": "support@1",
                "latency": draw.lognormvariate(0, 0.5),
                "metadata": people[who],
                "tags": [tag],
            }
            if start > first + DAY:
                change(traits)
            spans = turn(start + 30 * number, thread_id=thread, **traits)
            is_liked = draw.random() > harshness[who] + mood + cause(traits)
            items += [*spans, thumb(spans[0], is_liked)]
            made += 1
    return items
