"""`gradewell prompt`"""

import sys
from dataclasses import asdict
from typing import Annotated

from cyclopts import App, Parameter

from gradewell.analysis.prompts.changes import diff_of
from gradewell.cli.app import Exit
from gradewell.cli.options import NO_GATES, AsJson, GateOptions, refuse_for
from gradewell.cli.output import Yes, confirm_deletion, print_json
from gradewell.files.prompts import MOST_BYTES, read_template, template_in
from gradewell.records.author import current_author
from gradewell.records.errors import BadInput, listed
from gradewell.records.prompt import PromptRecord, PromptVersion, checked_label, split_reference
from gradewell.records.values import Fields
from gradewell.reports.layout import Diff
from gradewell.reports.registry import draw_prompt_list, draw_version, draw_versions
from gradewell.reports.terminal import note, out
from gradewell.reports.wording import counted
from gradewell.store.database import open_store
from gradewell.store.prompts import catalog, labels, versions
from gradewell.workspace.insights.promotion import promote
from gradewell.workspace.insights.reporting import gate_report
from gradewell.workspace.prompts.prompt import Prompt, readable
from gradewell.workspace.prompts.sources import note_changed
from gradewell.workspace.prompts.usage import experiments_using, used_only

app = App(name="prompt", help="Save, compare and label versions of prompts.", version_flags=())

Reference = Annotated[
    str,
    Parameter(help="`NAME@VERSION`, where VERSION is a number or a label. Default: the latest."),
]


@app.command(sort_key=0)
def save(
    name: str,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    message: Annotated[str, Parameter(name=["--note", "-m"])] = "",
    label: list[str] | None = None,
    encoding: str | None = None,
    as_json: AsJson = False,
) -> None:
    """Save a file as the next version of a prompt.

    Args:
        name: The prompt's name.
        file: A text, or `-` for standard input. A .json or .yaml file holds a list of chat
            messages. A name in braces, such as `{question}`, is a variable.
        message: What changed, and why.
        label: Move this label to the version, with no gate.
        encoding: The file's encoding, if it is not UTF-8.
    """
    if file == "-":
        template = template_in(sys.stdin.buffer.read(MOST_BYTES + 1), "The input", encoding)
    else:
        template = read_template(file, encoding)
    store = open_store()
    known = {each.latest_hash for each in catalog.list_prompts(store)}
    version = Prompt.save(name, template, note=message, labels=label or (), store=store).record
    is_new, variables = version.hash not in known, version.template.variables
    if as_json:
        print_json(_as_json(version, catalog.find_prompt(store, name)) | {"new": is_new})
    said = f"Saved {version.reference}." if is_new else f"{version.reference} is the same already."
    note(f"{said} Variables: {listed(variables) or 'none'}.", "")
    if escaped := template.escaped_names:
        note(
            f"`{{{{{escaped[0]}}}}}` is the text `{{{escaped[0]}}}`. For a variable, write one "
            "pair of braces.",
            "yellow",
        )


@app.command(name="list", sort_key=1)
def list_prompts(name: str | None = None, /, *, as_json: AsJson = False) -> None:
    """List the prompts, or one prompt's versions and the moves of its labels.

    Args:
        name: A prompt's name.
    """
    store = open_store(create=False)
    if name is not None:
        prompt = catalog.find_prompt(store, name)
        found, moves = versions.list_versions(store, prompt), labels.label_history(store, prompt)
        if as_json:
            shown = [_as_json(each, prompt) for each in found]
            print_json({"name": prompt.name, "versions": shown, "moves": list(map(asdict, moves))})
        else:
            out().print(draw_versions(prompt, found, moves))
    elif as_json:
        fields = ("name", "description", "latest", "labels", "updated_at")
        rows = [{f: getattr(each, f) for f in fields} for each in catalog.list_prompts(store)]
        print_json({"prompts": rows})
    elif prompts := catalog.list_prompts(store):
        out().print(draw_prompt_list(prompts))
    else:
        note("No prompts. Save one with `gradewell prompt save NAME FILE`.", "")


@app.command(sort_key=2)
def show(reference: Reference, /, *, raw: bool = False, as_json: AsJson = False) -> None:
    """Show a version, with its labels and the experiments that used it.

    Args:
        raw: Print only the prompt, as a file that `save` reads. A chat is JSON.
    """
    store = open_store(create=False)
    version = versions.find_version(store, reference)
    prompt = catalog.find_prompt(store, version.name)
    used = [x.name for x in experiments_using(store, version.name) if used_only(x, version)]
    if as_json:
        print_json(_as_json(version, prompt) | {"experiments": used})
    elif not raw:
        out().print(draw_version(prompt, version, used), soft_wrap=True)
    elif (text := readable(version).template.text) is None:
        print_json({"messages": version.template.as_dict()["messages"]})
    else:
        sys.stdout.write(text)


@app.command(sort_key=3)
def diff(old: str, new: str | None = None, /, *, as_json: AsJson = False) -> None:
    """Show what changed between two versions.

    Args:
        old: `NAME@VERSION`. Alone, it is compared with the latest, and the latest with the one
            before it.
        new: `NAME@VERSION`, or just a version or label of the same prompt.
    """
    store = open_store(create=False)
    before = versions.find_version(store, old)
    other = before.name if new is None else new if "@" in new else f"{before.name}@{new}"
    after = versions.find_version(store, other)
    if new is None and before == after:
        if before.number == 1:
            raise BadInput(f"`{before.name}` has only one version.")
        before = versions.find_version(store, f"{before.name}@{before.number - 1}")
    changes = diff_of(readable(before).template.as_text(), readable(after).template.as_text())
    if as_json:
        print_json({"old": before.reference, "new": after.reference, "diff": changes})
    elif changes:
        out().print(Diff(f"--- {before.reference}\n+++ {after.reference}\n{changes}"))
    else:
        note(f"{before.reference} and {after.reference} have the same lines.", "")


@app.command(sort_key=4)
def label(
    reference: Reference,
    label: str,
    /,
    *,
    experiment: str | None = None,
    remove: bool = False,
    gates: GateOptions = NO_GATES,
    as_json: AsJson = False,
) -> Exit:
    """Move a label to a version. With a gate, only if the version's experiment passes it.

    Args:
        label: Such as `production`.
        experiment: The experiment to check. Default: the newest one that used the version.
        remove: Remove the label from the prompt.
    """
    store, label = open_store(create=False), checked_label(label)
    prompt = catalog.find_prompt(store, split_reference(reference)[0])
    was_at = prompt.labels.get(label)
    shown: Fields = {"name": prompt.name, "label": label, "previous": was_at, "moved": True}
    code = Exit.DONE
    if remove:
        refuse_for("--remove", {"gate": gates != NO_GATES, "--experiment": experiment})
        labels.remove_label(store, prompt.name, label, current_author())
        note_changed(prompt.name)
        shown["version"] = None
    else:
        version = versions.find_version(store, reference)
        shown["version"] = version.number
        if gates == NO_GATES and experiment is None:
            Prompt(version.name, version).label(label, store=store)
        else:
            done = promote(store, version, label, gates.gate(), experiment)
            passed, gate = done.gate.passed, done.gate.as_dict()
            shown |= {"moved": passed, "experiment": done.experiment.name, "gate": gate}
            if not passed:
                code = Exit.GATE_MISSED if done.gate.complete else Exit.INCOMPLETE
            if not as_json:
                out().print(*gate_report(done.experiment, done.results, done.gate))
    if as_json:
        print_json(shown)
    note(_outcome(prompt.name, label, was_at, shown), "" if code is Exit.DONE else "yellow")
    return code


@app.command(sort_key=5)
def delete(name: str, /, *, yes: Yes = False) -> None:
    """Delete a prompt, with all its versions and labels. Its experiments stay.

    Args:
        name: The prompt's name.
    """
    store = open_store(create=False)
    prompt = catalog.find_prompt(store, name)
    what = f"the prompt `{prompt.name}`, with {counted(prompt.latest, 'version')}"
    confirm_deletion(lambda: [what, *(f"its label `{each}`" for each in prompt.labels)], yes=yes)
    catalog.delete_prompt(store, name)
    note_changed(prompt.name)
    note(f"Deleted {what}.")


def _outcome(name: str, label: str, was_at: int | None, shown: Fields) -> str:
    before = "It was on no version." if was_at is None else f"It was on {name}@{was_at}."
    if not shown["moved"]:
        return f"`{label}` was not moved: `{shown['experiment']}` did not pass the gate."
    if shown["version"] is None:
        return f"Removed `{label}`. {before}"
    return f"`{label}` is on {name}@{shown['version']}. {before}"


def _as_json(version: PromptVersion, prompt: PromptRecord) -> Fields:
    fields = version.as_dict()
    named = {"version": fields.pop("number"), "reference": version.reference}
    named |= {"labels": prompt.labels_of(version), "variables": version.template.variables}
    return dict(fields.pop("template")) | fields | named
