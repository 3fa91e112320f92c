"""A worker process: loads the target, then makes the attempts that arrive on its standard input."""

import asyncio
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO, NoReturn

from gradewell.engine.attempt import Replayed
from gradewell.engine.environments.attempts import open_attempts
from gradewell.engine.options import TEARDOWN_SECONDS, RunOptions
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.workers.payload import TargetPayload
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.records.errors import BadInput, describe
from gradewell.records.example import Example
from gradewell.records.hiding import held_in

NOT_LOADED = 0
"""The number of the reply which says that a worker could not load the target."""

_IDLE_SECONDS = 900.0
"""On a cluster nothing tells a worker that its run was killed, so it exits when unused."""


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what Ctrl-C means
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What the target reads or prints must not mix with the requests and replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        payload: TargetPayload = pickle.load(requests)
        with payload.opened() as (target, options, live):
            loop = asyncio.new_event_loop()
            with options.prompts.preparing():
                loop.run_until_complete(target.aopen())
            serving = loop.create_task(_serve(target, options, live, requests, replies))
            while not serving.done():
                try:
                    loop.run_until_complete(serving)
                except SystemExit:  # in one of the target's tasks; its trial gets the error
                    continue
    except Exception as error:
        _reply(replies, NOT_LOADED, BadInput(f"A worker can't load the target. {describe(error)}"))
    finally:
        sys.stdout.flush()
        os._exit(0)


async def _serve(
    target: LoadedTarget,
    options: RunOptions,
    live: Sequence[BoundEvaluator],
    requests: IO[bytes],
    replies: IO[bytes],
) -> None:
    loop, serving = asyncio.get_running_loop(), asyncio.current_task()
    tasks: set[asyncio.Task[None]] = set()
    last_used = time.monotonic()

    async def answer(number: int, example: Example, repetition: int, replayed: Replayed) -> None:
        nonlocal last_used
        try:
            made = await attempt(example, repetition, replayed)
            made.secrets = held_in(made.trial)
            _reply(replies, number, made)
        except BaseException as error:
            _reply(replies, number, BadInput(describe(error)))
        last_used = time.monotonic()

    def start(request: tuple[int, Example, int, Replayed]) -> None:
        tasks.add(task := loop.create_task(answer(*request)))
        task.add_done_callback(tasks.discard)

    def stop() -> None:
        for task in filter(None, (*tasks, serving)):
            task.cancel()

    def listen() -> None:
        try:
            while True:
                loop.call_soon_threadsafe(start, pickle.load(requests))
        finally:  # the run is over, or gone
            if options.environment is not None:
                loop.call_soon_threadsafe(stop)
                time.sleep(TEARDOWN_SECONDS)  # the main thread exits as soon as it is done
            os._exit(0)

    async with open_attempts(target, options, live) as attempt:
        threading.Thread(target=listen, daemon=True).start()
        while tasks or time.monotonic() - last_used < _IDLE_SECONDS:
            await asyncio.sleep(_IDLE_SECONDS / 10)


def _reply(replies: IO[bytes], number: int, reply: object) -> None:
    replies.write(pickle.dumps((number, reply)))
    replies.flush()


if __name__ == "__main__":
    main()
