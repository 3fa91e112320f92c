"""Replay beside LangSmith's cache (vcrpy), on an agent of five calls to a loopback model.

Each run is a whole process. Exits 1 if a promise is broken.
"""

import argparse
import asyncio
import gzip
import json
import random
import re
import sys
import tempfile
import threading
from pathlib import Path

from environments import ROOT, python_with, version_of
from measuring import cost_of

SCRIPT = Path(__file__).parent / "tools" / "five_calls.py"
WORDS = re.findall(r"[a-z]+", (ROOT / "LICENSE").read_text())


class Model:
    """Calls each tool in turn, then answers. Ids and words are random, like a real model's."""

    def __init__(self, seconds):
        self.seconds, self.calls, self.random = seconds, 0, random.Random(0)
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                size = int(re.search(rb"content-length: (\d+)", head.lower())[1])
                body = json.dumps(self.reply(json.loads(await reader.readexactly(size))))
                self.calls += 1
                await asyncio.sleep(self.seconds)
                headers = f"Content-Type: application/json\r\nContent-Length: {len(body)}"
                writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}".encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    def reply(self, request):
        step, message = len(request["messages"]) // 2 - 1, {"role": "assistant", "content": None}
        if step < len(request["tools"]):
            order = json.dumps({"order": int(request["messages"][1]["content"].split()[-1])})
            function = {"name": request["tools"][step]["function"]["name"], "arguments": order}
            identity = f"call_{self.random.randbytes(12).hex()}"
            message["tool_calls"] = [{"id": identity, "type": "function", "function": function}]
        else:
            message["content"] = " ".join(self.random.choices(WORDS, k=60))
        ending = "stop" if message["content"] else "tool_calls"
        return {
            "id": f"chatcmpl-{self.random.randbytes(14).hex()}",
            "object": "chat.completion",
            "created": 1_800_000_000 + self.calls // 50,
            "model": "gpt-4o-2024-08-06",
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": {"prompt_tokens": 200 + 60 * step, "completion_tokens": 20},
        }


def measure(tool, python, runs, options):
    """By run, its cost and its calls to the model; and the size of the recordings."""
    model, found = Model(options.seconds), {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".gradewell").mkdir()
        for run in runs:
            model.calls = 0
            command = python, SCRIPT, tool, run, model.url, options.trials, options.concurrency
            found[run] = (cost := cost_of(*command, inside=folder)), model.calls
            shown = f"{cost.wall:.1f} s, {cost.cpu:.1f} s of CPU, {cost.megabytes:.0f} MB"
            print(f"{tool}, {run}: {model.calls:,} calls, {shown}", flush=True)
            if run == "fresh":
                [file] = [each.read_bytes() for each in Path(folder, "recordings").iterdir()]
                print(f"{tool}, file: {len(file):,} bytes, {len(gzip.compress(file)):,} with gzip")
    return found, len(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--concurrency", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each model call")
    parser.add_argument("--python", help="one that has gradewell; by default it is installed anew")
    options = parser.parse_args()
    peer = python_with("langsmith-vcr", "langsmith[vcr]", "openai")
    print(*(f"{name} {version_of(peer, name)}" for name in ("langsmith", "vcrpy", "openai")))
    own = options.python or python_with("gradewell", ROOT)
    ours, our_size = measure("gradewell", own, ("fresh", "same", "changed"), options)
    theirs, their_size = measure("langsmith", peer, ("fresh", "same"), options)
    fewer = ours["fresh"][1] / ours["changed"][1]
    # With no call to wait for, time is CPU time, which other load on the machine changes less.
    faster = theirs["same"][0].cpu / ours["same"][0].cpu
    checks = {
        f"a change to a tenth of the trials: {fewer:.0f} times fewer calls": fewer >= 40,
        f"no change: {ours['same'][1]} calls": not ours["same"][1],
        f"no change: {faster:.1f} times the speed of LangSmith's cache": faster >= 2,
        f"a file {their_size / our_size:.1f} times smaller": their_size >= 5 * our_size,
    }
    for name, holds in checks.items():
        print("ok  " if holds else "MISS", name)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
