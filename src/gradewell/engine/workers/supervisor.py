"""A small process that runs one job of a server, and ends all that the job started.

The job can't be trusted to end itself: it may hang where no signal handler runs. The server can't
either, since it may be killed. So this watches its own input, which closes when the server ends.
It imports only the standard library.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

OUTPUT, STOP, ENDING = "output.txt", "stop", "ending.json"
TEMPORARY = "temporary"
"""If the folder has this file and the server is gone at the end, the folder is deleted."""

_OUTPUT_KEPT = 20_000
_POLL_SECONDS = 0.1


def command_for(module: str, folder: Path, seconds: float, grace: float) -> list[str]:
    """The command that runs a module on a folder, under a supervisor.

    It is interrupted after `seconds`. It then has `grace` seconds to store its trials and close
    its environments.
    """
    # With -P the working folder, where a user's `random.py` may lie, shadows no import.
    job = [sys.executable, "-P", "-u", "-m", module, str(folder)]
    return [sys.executable, "-I", "-S", __file__, str(folder), str(seconds), str(grace), *job]


def supervise(folder: Path, seconds: float, grace: float, command: list[str]) -> None:
    server_ended, deadline = threading.Event(), time.monotonic() + seconds
    server = os.getppid()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server_ended.set())
    job = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert job.stdout is not None
    copier = threading.Thread(target=_keep_tail, args=(job.stdout.fileno(), folder), daemon=True)
    copier.start()
    threading.Thread(target=_wait_for_server, args=(server_ended,), daemon=True).start()
    cause = None
    try:
        while cause is None and job.poll() is None:
            if server_ended.wait(_POLL_SECONDS):
                cause = "server_ended"
            elif (folder / STOP).exists():
                cause = "stopped"
            elif time.monotonic() > deadline:
                cause = "timed_out"
        job.terminate()
        with suppress(subprocess.TimeoutExpired):
            job.wait(grace)
    finally:
        _kill_group(job)
    copier.join(1)
    _write(folder / ENDING, json.dumps({"cause": cause, "code": job.wait()}).encode())
    if os.getppid() != server and (folder / TEMPORARY).exists():
        shutil.rmtree(folder, ignore_errors=True)


def _wait_for_server(ended: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    ended.set()


def _keep_tail(pipe: int, folder: Path) -> None:
    """A job that prints without end must not fill the disk."""
    tail = b""
    while chunk := os.read(pipe, 1 << 16):
        if len(tail := tail + chunk) > _OUTPUT_KEPT:
            # A secret that is cut in two would not be known, so the cut is between words.
            tail = b"... " + b"".join(tail[-_OUTPUT_KEPT:].split(None, 1)[1:])
        with suppress(OSError):
            _write(folder / OUTPUT, tail)


def _kill_group(job: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        job.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # none of it is left
            os.killpg(job.pid, signal.SIGKILL)


def _write(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(path)


if __name__ == "__main__":
    supervise(Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]), sys.argv[4:])
