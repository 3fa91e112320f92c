"""A one-call agent for trying `gradewell improve` on a small local model."""

import os
from pathlib import Path

from openai import OpenAI

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
client = OpenAI(base_url=os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8089/v1"), api_key="none")


def sort(inputs):
    messages = [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": inputs["question"]},
    ]
    reply = client.chat.completions.create(
        model="local", messages=messages, temperature=0, max_tokens=12
    )
    return reply.choices[0].message.content
