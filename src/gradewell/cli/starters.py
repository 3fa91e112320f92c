"""`gradewell init` and `demo`"""

import os
from pathlib import Path

from gradewell.api.starters import Starter, require_extra, run_demo, write_starter
from gradewell.cli.app import Exit
from gradewell.cli.output import Force
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note, out, safe

_SET_MODEL = [
    f"{'copy' if os.name == 'nt' else 'cp'} .env.example .env",
    "# Name your model and its key in .env, then:",
]
_NEXT = {
    "handbook": [
        "gradewell run golden.csv handbook_agent/keyless.py:faq_only -e correctness",
        "gradewell tag latest baseline",
        "gradewell run golden.csv handbook_agent/keyless.py:faq_then_documents -e correctness",
        "gradewell compare baseline latest",
    ],
    "email": [
        *_SET_MODEL,
        "gradewell run cases.yaml email_assistant/graph.py:assistant --node triage_router "
        "-e classification",
        "gradewell run cases.yaml email_assistant/graph.py:assistant -e tool_calls -e criteria",
        "pytest",
    ],
    "support": [
        *_SET_MODEL,
        "gradewell run cases.yaml support_agent/agent.py:agent "
        "--environment support_agent/shop.py:Shop --user openai:gpt-5.4-mini "
        "-e final_state -e no_leak",
        "gradewell diagnose latest",
    ],
}


def init(starter: Starter, folder: Path | None = None, /, *, force: Force = False) -> None:
    """Write a starter project: an agent, its test cases, and a README.

    Args:
        starter: `handbook` answers questions from documents; `email` sorts and answers an inbox;
            `support` changes a shop's orders for a simulated customer.
        folder: Where to write it. No file is ever overwritten. Default: STARTER-starter.
    """
    from gradewell.workspace.experiments.hints import quoted

    folder = (folder or Path(f"{starter}-starter")).expanduser()
    write_starter(starter, folder, force=force)
    enter = [] if folder.samefile(".") else [f"cd {quoted(str(folder))}"]
    _suggest(f"Wrote the {starter} starter to {folder}. Next:", [*enter, *_NEXT[starter]])
    try:
        require_extra("Running it")
    except BadInput as missing:
        note(str(missing), "yellow")


def demo() -> Exit:
    """Run a handbook agent, diagnose it, change it and compare. It needs no API key."""
    from gradewell.api.comparison import compare
    from gradewell.workspace.experiments.hints import quoted
    from gradewell.workspace.insights.diagnosing import examine

    runs = run_demo()
    _step("1. Run", "An agent answers employees' questions from its FAQ. No LLM is involved.")
    before = next(runs)
    out().print(before.draw(failures=0, pattern=False))
    _step("2. Diagnose", "What is different about the trials that failed?")
    out().print(examine(before).draw(cases=2))
    _step("3. Change", "Its second version also searches the handbook when the FAQ has no answer.")
    after = next(runs)
    out().print(after.draw(failures=0, pattern=False))
    _step("4. Compare", "Is the improvement statistically significant?")
    out().print(compare(before, after).draw(cases=1), "", sep="\n")
    commands = [f"gradewell diagnose {quoted(after.name)}", "gradewell init handbook"]
    _suggest("See what still fails, or get the project and change it yourself:", commands)
    return Exit.DONE if before.summary().complete and after.summary().complete else Exit.INCOMPLETE


def _step(title: str, about: str) -> None:
    out().print("", safe(title, style="bold cyan") + safe(f"  {about}"), "", sep="\n")


def _suggest(lead: str, commands: list[str]) -> None:
    # No line wrapping, so that each command can be copied.
    for line in (lead, *(f"  {command}" for command in commands)):
        out().print(safe(line), soft_wrap=True)
