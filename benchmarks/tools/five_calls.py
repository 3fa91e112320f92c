"""An agent of five model calls, under either tool: `five_calls.py TOOL RUN URL TRIALS CONCURRENCY`.

RUN is `fresh`, `same`, or `changed`, in which the last tool answers differently in a tenth of the
trials. Both tools keep their recordings in `recordings/`.
"""

import asyncio
import json
import os
import sys
import uuid

import openai

TOOL, RUN, URL = sys.argv[1:4]
TRIALS, CONCURRENCY = map(int, sys.argv[4:6])

POLICY = (
    "You are the support agent of a shop. Look up the customer, the order, its shipment and the "
    "refund policy before you answer. Be brief, and never promise what the policy does not allow."
)
ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"Look up an order's {name}.",
            "parameters": ORDER,
        },
    }
    for name in ("customer", "items", "shipment", "refund")
]
client = openai.AsyncOpenAI(base_url=URL, api_key="none")


def look_up(name, order):
    days = 14 if RUN == "changed" and name == "refund" and order % 10 == 0 else 30
    reference = uuid.uuid5(uuid.NAMESPACE_OID, f"{name} {order}")
    return json.dumps({"order": order, name: str(reference), "status": "open", "days": days})


async def agent(inputs):
    messages = [
        {"role": "system", "content": POLICY},
        {"role": "user", "content": inputs["question"]},
    ]
    while True:
        reply = await client.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS)
        message = reply.choices[0].message
        if not message.tool_calls:
            return {"answer": message.content}
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = look_up(call.function.name, **json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def answered(outputs) -> bool:
    return bool(outputs["answer"])


QUESTIONS = [{"question": f"Can I return order {n}"} for n in range(TRIALS)]


def with_gradewell():
    import gradewell as gw

    file = "recordings/baseline.gradewell"
    replay = None if RUN == "fresh" else file
    data = [{"inputs": inputs} for inputs in QUESTIONS]
    experiment = gw.evaluate(agent, data, [answered], max_concurrency=CONCURRENCY, replay=replay)
    if RUN == "fresh":
        experiment.export(file)
    return experiment.summary().scores["answered"].passed


async def with_langsmith():
    from langsmith import Client, aevaluate
    from langsmith.schemas import Example

    os.environ["LANGSMITH_TEST_CACHE"] = "recordings"
    dataset = uuid.UUID(int=0)
    results = await aevaluate(
        agent,
        data=[Example(id=uuid.uuid4(), dataset_id=dataset, inputs=each) for each in QUESTIONS],
        evaluators=[answered],
        client=Client(api_key="none", auto_batch_tracing=False, info={}),
        upload_results=False,
        max_concurrency=CONCURRENCY,
    )
    return sum([row["evaluation_results"]["results"][0].score is True async for row in results])


passed = with_gradewell() if TOOL == "gradewell" else asyncio.run(with_langsmith())
assert passed == TRIALS, f"{passed} of {TRIALS} trials were answered"
