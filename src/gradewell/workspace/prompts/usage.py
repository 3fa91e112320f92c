"""The versions of stored prompts that a run is given, and those that it really used."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from gradewell.engine.prompt_use import PromptUse
from gradewell.records.errors import BadInput, listed
from gradewell.records.experiment import PROMPTS, ExperimentRecord
from gradewell.records.prompt import DRAFT, SHORT_HASH, PromptVersion, RunPrompt, run_prompts_in
from gradewell.records.template import Template
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import experiments_mentioning
from gradewell.tracing.prompt_scope import PromptScope
from gradewell.workspace.prompts.prompt import Prompt

PromptChoice = str | Prompt | Sequence[str | Prompt] | None


def used_by(record: ExperimentRecord) -> list[RunPrompt]:
    return [each for each in run_prompts_in(record.settings) if each.was_used]


def used_only(record: ExperimentRecord, version: PromptVersion) -> bool:
    """Whether it used this version, and no other of the same prompt."""
    return {each.is_of(version) for each in used_by(record) if each.name == version.name} == {True}


def experiments_using(store: Store, name: str) -> list[ExperimentRecord]:
    """List the experiments that used any version of a prompt, newest first."""
    found = experiments_mentioning(store, name)
    return [record for record in found if any(each.name == name for each in used_by(record))]


def scope_for(choice: PromptChoice, resumed: ExperimentRecord | None = None) -> PromptScope:
    """A resumed run keeps the versions that it began with, wherever their labels are now."""
    scope = PromptScope()
    for each in [choice] if isinstance(choice, str | Prompt) else choice or ():
        version = (each if isinstance(each, Prompt) else Prompt.load(each)).record
        if scope.chosen.setdefault(version.name, version) != version:
            raise BadInput(f"--prompt names two versions of `{version.name}`. Run each by itself.")
    earlier = [] if resumed is None else run_prompts_in(resumed.settings)
    for known in earlier:
        if known.chosen:
            scope.chosen[known.name] = scope.chosen.get(known.name) or version_used(known)
        elif known.version and sum(each.name == known.name for each in earlier) == 1:
            scope.earlier[known.name] = known.hash
    for name, version in scope.chosen.items() if resumed else ():
        began = [each for each in earlier if each.name == name and (each.chosen or each.was_used)]
        if resumed and not any(each.is_of(version) for each in began):
            raise BadInput(
                f"`{resumed.name}` did not begin with `{version.reference}`. Resume it without "
                "naming a prompt, or start a new run."
            )
    return scope


class Usage:
    """Keeps an experiment's record up to date with the versions that its trials use."""

    def __init__(self, record: ExperimentRecord, scope: PromptScope) -> None:
        self._record, self._noted = record, set[PromptUse]()
        self._known = {each.hash[:SHORT_HASH]: each for each in run_prompts_in(record.settings)}
        for version in scope.chosen.values():
            draft = version.template.as_dict() if version.number == DRAFT else None
            chosen = RunPrompt(version.name, version.number, version.hash, True, draft=draft)
            self._known.setdefault(version.hash[:SHORT_HASH], chosen)
        self._save()

    def note(self, uses: Iterable[PromptUse]) -> bool:
        """Returns whether the record changed."""
        new = set(uses) - self._noted
        self._noted |= new
        for use in new:
            first = RunPrompt(use.name, use.number, use.hash)
            known = self._known.setdefault(use.hash[:SHORT_HASH], first)
            known.filled = True
            if use.was_sent is not None:
                known.sent = known.sent or use.was_sent
        if new:
            self._save()
        return bool(new)

    def _save(self) -> None:
        if self._known:
            stored = [asdict(each) for each in self._known.values()]
            self._record.settings = self._record.settings | {PROMPTS: stored}


def why_unused(record: ExperimentRecord) -> str | None:
    """Why its trials say nothing of a version that --prompt named. None if they all were used."""
    for wanted in (each for each in run_prompts_in(record.settings) if each.chosen):
        others = [e.reference for e in used_by(record) if e.name == wanted.name and not e.chosen]
        if others:
            return (
                f"The target used {listed(others)}, although --prompt names `{wanted.reference}`. "
                "It got that version before its trials began. Have it call "
                f'gw.Prompt.load("{wanted.name}").format(...) each time that it answers.'
            )
        if not wanted.filled:
            return (
                f"The target never used `{wanted.reference}`. Have it call "
                f'gw.Prompt.load("{wanted.name}").format(...) when it answers.'
            )
        if not wanted.was_used:
            return (
                f"The target never used `{wanted.reference}`: it filled it in, but none of its "
                "requests to a model held the whole text."
            )
    return None


def version_used(known: RunPrompt) -> PromptVersion:
    if known.draft is not None:
        return PromptVersion.draft(known.name, Template.from_dict(known.draft))
    return Prompt.load(f"{known.name}@{known.hash}").record
