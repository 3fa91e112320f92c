"""A program that loads the command's modules once, and forks a process for each command.

It reads a request on each line of its input, and answers with the exit code. This saves most of
a second for each command.
"""

import gc
import json
import os
import signal
import sys
import time

import gradewell.cli.run
import gradewell.workspace.runs.run
from gradewell.cli import main

TIME_LIMIT = 300


def become_the_command(request):
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    time.tzset()
    sys.path.insert(0, request["folder"])  # as `python -m` does
    sys.argv = [gradewell.__file__, *request["arguments"]]
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(request["out"], os.O_WRONLY), 1)
    os.dup2(os.open(request["err"], os.O_WRONLY), 2)
    signal.alarm(TIME_LIMIT)
    main()


if __name__ == "__main__":
    gc.freeze()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            become_the_command(json.loads(line))
