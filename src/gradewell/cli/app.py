"""The list of commands, the entry point and the exit codes."""

import ast
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from enum import IntEnum
from importlib.resources import files
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

import gradewell
from gradewell.records.audience import speak_to
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.records.exiting import exit_soon
from gradewell.records.garbage_collection import IN_A_RUN, collecting_every, importing
from gradewell.records.secrets import redact
from gradewell.reports.terminal import note, print_json

# A command's module is imported only when it is called.
_COMMANDS = {
    "demo": "starters:demo",
    "init": "starters:init",
    "run": "run:run",
    "resume": "resume:resume",
    "score": "score:score",
    "list": "read:list_experiments",
    "show": "read:show",
    "threads": "threads:threads",
    "compare": "compare:compare",
    "diagnose": "diagnose:diagnose",
    "calibrate": "calibrate:calibrate",
    "improve": "improve:improve",
    "export": "read:export",
    "dataset": "dataset:app",
    "prompt": "prompts:app",
    "serve": "serve:serve",
    "watch": "watch:watch",
    "mcp": "mcp:mcp",
    "keys": "keys:app",
    "pull": "sync:pull",
    "push": "sync:push",
    "tag": "manage:tag",
    "delete": "manage:delete",
    "scale": "scale:scale",
    "prune": "projects:prune",
}


class Exit(IntEnum):
    DONE = 0
    GATE_MISSED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


def build_app(arguments: Sequence[str]) -> App:
    app = App(
        name="gradewell",
        help=gradewell.__doc__,
        version=gradewell.__version__,
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    is_listing = not arguments or arguments[0] in app.help_flags
    with importing():
        for place, (name, home) in enumerate(_COMMANDS.items()):
            path, about = f"gradewell.cli.{home}", None
            if is_listing:
                about = _help_of(*home.split(":"))
            elif name == arguments[0]:
                resolve_name(path)  # import now, while garbage collection is paused
            app.command(path, name=name, sort_key=place, help=about)
    return app


def _help_of(module: str, name: str) -> str | None:
    """A command's docstring, or the `help` of an `App`. Importing them all takes 0.4 s."""
    source = files("gradewell.cli").joinpath(f"{module}.py").read_bytes()
    for node in ast.parse(source).body:
        match node:
            case ast.FunctionDef() if node.name == name:
                return ast.get_docstring(node)
            case ast.Assign([ast.Name(target)], ast.Call(keywords=given)) if target == name:
                return next(str(ast.literal_eval(x.value)) for x in given if x.arg == "help")
    return None


def run_command(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. A user's error is printed without a traceback."""
    speak_to("command")
    try:
        if "mcp" not in arguments[:1]:  # it reads the one of the folder that it is given
            load_dotenv_file()
        app = build_app(arguments)
        return int(app(arguments, exit_on_error=False, print_error=False) or Exit.DONE)
    except CycloptsError as error:
        _fail(arguments, redact(f"{error} See --help."))
    except GradewellError as error:
        _fail(arguments, describe(error))
    except KeyboardInterrupt:
        _fail(arguments, "Interrupted.", quietly=True)
        return Exit.INCOMPLETE
    finally:
        speak_to("library")
    return Exit.BAD_INPUT


def load_dotenv_file() -> None:
    from dotenv import find_dotenv, load_dotenv

    try:
        load_dotenv(find_dotenv(usecwd=True), encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise BadInput(f"Can't read .env. Save it as UTF-8. ({type(error).__name__})") from None


def _fail(arguments: Sequence[str], message: str, *, quietly: bool = False) -> None:
    if not quietly:
        note(f"Error: {message}", "red")
    if "--json" in arguments:
        print_json({"error": message})


def main() -> NoReturn:
    # CI stops a job with SIGTERM. Handle it like Ctrl-C, so that finished trials are saved.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with collecting_every(IN_A_RUN):
            code = run_command(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as in `gradewell list | head`
        os._exit(Exit.DONE)
    except Exception as error:  # Python's own traceback could print an API key
        sys.stderr.write(redact(traceback.format_exc()))
        _fail(sys.argv, describe(error), quietly=True)
        code = 1
    exit_soon(code)
