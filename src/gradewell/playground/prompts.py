"""The prompts of a target that a person may edit: stored ones, and files that it reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gradewell.engine.file_reads import version_of
from gradewell.improve.slot import LONGEST_PROMPT
from gradewell.playground.plain_text import require_no_new_code
from gradewell.records.errors import BadInput, listed
from gradewell.records.prompt import PromptVersion
from gradewell.records.secrets import redact
from gradewell.records.template import Template
from gradewell.records.translation import _
from gradewell.store.prompts.versions import find_version
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.provenance import FILES, was_read_here
from gradewell.workspace.prompts.observed import seen_prompts
from gradewell.workspace.prompts.usage import used_by
from gradewell.workspace.views.overview import Overview

_PLAIN = (".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2")
"""Code and settings are never offered: they could name an address, or more code."""
_LIKELY_NAME = re.compile("prompt|instruction|system|프롬프트|提示", re.I)
_FILLED_IN = re.compile(r"\{[^{}]*\}|[{}\n]")
_FEW_FILES = 3


@dataclass(frozen=True)
class EditablePrompt:
    name: str
    """A file's path in the project, or a stored prompt's name."""
    template: Template
    stored: PromptVersion | None = None

    @property
    def key(self) -> str:
        return f"{'stored' if self.stored else 'file'}:{self.name}"

    def edited(self, texts: Sequence[str]) -> Template:
        """With these texts in place of its own, which may be several messages."""
        own = self.template
        if len(texts) != len(own.texts):
            raise BadInput(_("The prompt has changed since this page was loaded. Reload it."))
        if list(texts) == own.texts:
            return own
        if sum(len(each.encode()) for each in texts) > LONGEST_PROMPT:
            raise BadInput(_("A prompt may have at most %(n)s bytes.", n=f"{LONGEST_PROMPT:,}"))
        for text in texts:
            require_no_new_code(text, "\n".join(own.texts))
        messages = [(each.role, text) for each, text in zip(own.messages, texts, strict=False)]
        draft = Template.of(messages or texts[0]).edited_from(own)
        unknown = [name for name in draft.variables if name not in own.variables]
        if unknown and (self.stored or own.variables):
            raise BadInput(
                _(
                    "The agent has no value for %(names)s. Remove the braces, or double them.",
                    names=listed(f"{{{name}}}" for name in unknown),
                )
            )
        return draft


def prompts_of(baseline: Overview, root: Path, imported: Iterable[str]) -> list[EditablePrompt]:
    """`imported` are the files that the target read as it was loaded, by their path from `root`."""
    files = list(_files(baseline, root, set(imported)))
    experiment = StoredExperiment(baseline.store, baseline.record)
    seen = baseline.cached("prompts", lambda: seen_prompts(experiment, baseline.results))
    sent = " ".join(" ".join(each.text for each in seen.prompts).split())
    found = [*_stored(baseline), *(each for each in files if _is_in(each, sent))]
    if found:
        return found
    # Its model calls were not seen, or the file has changed since. A try checks that it is read.
    named = [each for each in files if _LIKELY_NAME.search(each.name)]
    return named or (files if len(files) <= _FEW_FILES else [])


def _stored(baseline: Overview) -> Iterator[EditablePrompt]:
    for name, used in {each.name: each for each in used_by(baseline.record)}.items():
        with suppress(BadInput):  # it came from another server, or was deleted
            wanted = name if used.draft else f"{name}@{used.hash}"
            version = find_version(baseline.store, wanted)
            template = Template.from_dict(used.draft) if used.draft else version.template
            if not template.unreadable:
                yield EditablePrompt(name, template, version)


def _files(baseline: Overview, root: Path, imported: set[str]) -> Iterator[EditablePrompt]:
    """The store's list of files is only a hint: this machine must have seen a target read each."""
    hinted = baseline.record.settings.get(FILES)
    for name in sorted(imported.union(hinted if isinstance(hinted, dict) else ())):
        if not (name.isprintable() and name.lower().endswith(_PLAIN)):
            continue
        if name not in imported and not (root / name).resolve().is_relative_to(root.resolve()):
            continue
        version = version_of(root / name)
        if version.content and (name in imported or was_read_here(baseline.store, version)):
            with suppress(UnicodeError, BadInput):
                text = version.content.decode("utf-8-sig")
                # As in `provenance`, a file with only one word may hold an API key.
                if redact(text) == text and (len(text.split()) > 1 or not text.isascii()):
                    yield EditablePrompt(name, Template.of(text))


def _is_in(prompt: EditablePrompt, sent: str) -> bool:
    """Whether most of its text is there."""
    pieces = [" ".join(each.split()) for each in _FILLED_IN.split(prompt.template.texts[0])]
    return 2 * sum(len(each) for each in pieces if each in sent) > sum(map(len, pieces))
