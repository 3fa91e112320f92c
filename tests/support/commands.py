"""Runs the `gradewell` command as a user does: in a process of its own."""

import json
import os
import subprocess
import sys
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from textwrap import dedent

COMMAND = [sys.executable, "-m", "gradewell"]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Whether it ended as bad input should: exit 2, no traceback, and these words."""
        assert self.code == 2, self
        assert "Traceback" not in self.err
        assert all(word in self.err for word in words), self.err
        return True


def gradewell(*arguments, **options):
    """With `options` for `subprocess.run`, it starts a new interpreter in place of a fork."""
    arguments = [*map(str, arguments)]
    if not options and sys.platform == "linux" and _python_settings() == _FIRST_SETTINGS:
        return _forked(arguments)
    command = [*COMMAND, *arguments]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    return Ran(ran.returncode, ran.stdout, ran.stderr)


def _python_settings():
    """The variables that a fork can't follow, since Python reads them as it starts."""
    return {k: v for k, v in os.environ.items() if k.startswith(("PYTHON", "LC_"))}


_FIRST_SETTINGS = _python_settings()
_idle_servers = deque()


def _forked(arguments):
    # Two servers take turns, so that one command's hash seed differs from the last one's.
    server = _idle_servers.popleft() if len(_idle_servers) > 1 else _start_fork_server()
    with NamedTemporaryFile() as out, NamedTemporaryFile() as err:
        request = {"arguments": arguments, "folder": str(Path.cwd()), "environment": {**os.environ}}
        print(
            json.dumps(request | {"out": out.name, "err": err.name}), file=server.stdin, flush=True
        )
        code = int(server.stdout.readline())
        _idle_servers.append(server)
        return Ran(code, *(Path(each.name).read_text(encoding="utf-8") for each in (out, err)))


def _start_fork_server():
    """It ends when its input closes, at the end of this process."""
    command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def start_gradewell(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def read_lines(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]
