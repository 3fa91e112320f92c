"""A worker process: loads the target, then makes the attempts that arrive on its standard input."""

import asyncio
import os
import pickle
import signal
import sys
import threading
import time
from typing import IO, NoReturn

from gradewell.engine.attempts import TargetCaller
from gradewell.engine.rate_limit_hook import Pacer
from gradewell.engine.supervision import supervising
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.workers.payload import TargetPayload
from gradewell.integrations.instrument import instrumented
from gradewell.records.errors import BadInput, describe
from gradewell.records.example import Example
from gradewell.records.hiding import held_in

LOADED = 0
"""The number under which a worker says whether it could load the target."""

_IDLE_SECONDS = 900.0
"""On a cluster nothing tells a worker that its run was killed, so it leaves when unused."""


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what Ctrl-C means
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the target reads or prints must stay clear of those two.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        payload: TargetPayload = pickle.load(requests)
        with payload.opened() as target, instrumented():
            _reply(replies, LOADED, None)
            loop = asyncio.new_event_loop()
            serving = loop.create_task(_serve(payload, target, requests, replies))
            while not serving.done():
                try:
                    loop.run_until_complete(serving)
                except SystemExit:  # in one of the target's tasks; its trial hears of it
                    continue
    except Exception as error:
        _reply(replies, LOADED, BadInput(f"A worker can't load the target. {describe(error)}"))
    finally:
        sys.stdout.flush()
        os._exit(0)


async def _serve(
    payload: TargetPayload, target: LoadedTarget, requests: IO[bytes], replies: IO[bytes]
) -> None:
    with supervising(payload.limits.timeout) as supervisor, Pacer() as pacer:
        await _answer(
            TargetCaller(target, supervisor, pacer, payload.limits.max_steps), requests, replies
        )


async def _answer(caller: TargetCaller, requests: IO[bytes], replies: IO[bytes]) -> None:
    loop = asyncio.get_running_loop()
    tasks: set[asyncio.Task[None]] = set()
    last_used = time.monotonic()

    async def answer(number: int, example: Example, repetition: int) -> None:
        nonlocal last_used
        try:
            attempt = await caller.attempt(example, repetition)
            attempt.secrets = held_in(attempt.trial)
            _reply(replies, number, attempt)
        except BaseException as error:
            _reply(replies, number, BadInput(describe(error)))
        last_used = time.monotonic()

    def start(request: tuple[int, Example, int]) -> None:
        tasks.add(task := loop.create_task(answer(*request)))
        task.add_done_callback(tasks.discard)

    def listen() -> None:
        try:
            while True:
                loop.call_soon_threadsafe(start, pickle.load(requests))
        finally:
            os._exit(0)  # the run is over, or gone

    threading.Thread(target=listen, daemon=True).start()
    while tasks or time.monotonic() - last_used < _IDLE_SECONDS:
        await asyncio.sleep(_IDLE_SECONDS / 10)


def _reply(replies: IO[bytes], number: int, reply: object) -> None:
    replies.write(pickle.dumps((number, reply)))
    replies.flush()


if __name__ == "__main__":
    main()
