"""`gw.Prompt`: one version of a stored prompt."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from gradewell.records.author import current_author
from gradewell.records.errors import BadInput
from gradewell.records.prompt import (
    FIXED_VERSION,
    PromptVersion,
    checked_label,
    checked_name,
    split_reference,
)
from gradewell.records.template import Template
from gradewell.store.database import Store, open_store
from gradewell.store.prompts.labels import move_label
from gradewell.store.prompts.versions import add_version
from gradewell.tracing.prompt_scope import current_scope, note_filled
from gradewell.wire.prompt_names import OURS
from gradewell.workspace.prompts import sources


class Prompt:
    """One version of a prompt, which is a text or a list of chat messages.

    It never changes, so load it again to follow a label. The exception is a run with
    `prompt="NAME@VERSION"`: to its target, every `Prompt` of that name is that version.
    """

    def __init__(self, name: str, version: PromptVersion | Callable[[], PromptVersion]) -> None:
        self.name = name
        self._own = version
        # Public, so that it is part of the fingerprint of a target or evaluator that holds it.
        self.loaded_hash = version.hash if isinstance(version, PromptVersion) else None

    @classmethod
    def load(
        cls,
        reference: str,
        *,
        url: str | None = None,
        api_key: str | None = None,
        max_age: float = sources.MAX_AGE,
        timeout: float = sources.TIMEOUT,
    ) -> "Prompt":
        """Load `NAME@VERSION`, where VERSION is a number, a label or `latest`, the default.

        Args:
            url: A gradewell server; else GRADEWELL_PROMPT_URL, or else the project's store.
            api_key: That server's key; else LANGSMITH_API_KEY.
            max_age: Seconds for which a server's answer is used before it is asked again.
            timeout: Seconds to wait for a server when this machine has no copy.
        """
        if not (max_age >= 0 and 0 < timeout < math.inf):
            raise BadInput("`max_age` must be 0 or more, and `timeout` above 0.")
        (name, version), server = split_reference(reference), sources.server_named(url)
        scope = current_scope()
        if scope is not None and not FIXED_VERSION.fullmatch(version):
            version = scope.earlier.get(name, version)
        fetch = partial(sources.fetch_version, name, version, server, api_key, max_age, timeout)
        if scope is None:
            return cls(name, readable(fetch()))
        if name in scope.chosen:
            return cls(name, fetch)  # the label that it asks for may not exist yet
        key = server, name, version
        return cls(name, scope.loaded.get(key) or scope.loaded.setdefault(key, readable(fetch())))

    @classmethod
    def save(
        cls,
        name: str,
        content: str | Sequence[object] | Template,
        *,
        note: str = "",
        labels: str | Sequence[str] = (),
        author: str | None = None,
        store: Store | None = None,
    ) -> "Prompt":
        """Save a text, or a list of messages, as the next version. An unchanged one is kept."""
        name, template = checked_name(name), Template.of(content)
        wanted = [checked_label(each) for each in ([labels] if isinstance(labels, str) else labels)]
        store, author = store or open_store(), author or current_author()
        version, _ = add_version(store, name, template, author=author, note=note)
        for label in wanted:
            move_label(store, version, label, author)
        sources.note_changed(name)
        return cls(name, version)

    def label(self, label: str, *, author: str | None = None, store: Store | None = None) -> None:
        """Move a label to this version, with no gate."""
        move_label(
            store or open_store(create=False), self.record, label, author or current_author()
        )
        sources.note_changed(self.name)

    def edited(self, content: str | Sequence[object]) -> "Prompt":
        """A draft with other content, to try with `evaluate(prompt=...)` before it is saved."""
        template = Template.of(content).edited_from(self.record.template)
        return Prompt(self.name, PromptVersion.draft(self.name, template))

    def format(self, /, **values: object) -> Any:
        """Fill in the variables. Gives a text, or for a chat a list of `{"role", "content"}`."""
        version = self._used()
        return version.template.fill(values, version.reference)

    @property
    def text(self) -> str:
        """A text prompt as it was saved."""
        if (text := self._used().template.text) is None:
            raise BadInput(f"`{self.reference}` is a chat prompt. Read its `messages`.")
        return text

    @property
    def messages(self) -> list[dict[str, str]]:
        """A chat prompt as it was saved."""
        if not (messages := self._used().template.messages):
            raise BadInput(f"`{self.reference}` is a text prompt. Read its `text`.")
        return [each._asdict() for each in messages]

    @property
    def record(self) -> PromptVersion:
        if (scope := current_scope()) is not None and self.name in scope.chosen:
            return scope.chosen[self.name]
        if not isinstance(self._own, PromptVersion):
            self._own = readable(self._own())
        return self._own

    @property
    def version(self) -> int:
        return self.record.number

    @property
    def reference(self) -> str:
        return self.record.reference

    @property
    def variables(self) -> tuple[str, ...]:
        return self.record.template.variables

    @property
    def metadata(self) -> dict[str, str]:
        """What names this version in the metadata of a production trace."""
        return {OURS: self.reference}

    def _used(self) -> PromptVersion:
        note_filled(version := self.record)
        return version

    def __repr__(self) -> str:
        return f"<Prompt {self.reference!r}>"


def readable(version: PromptVersion) -> PromptVersion:
    if version.template.unreadable:
        raise BadInput(
            f"`{version.reference}` was pushed with {version.template.unreadable}, which gradewell "
            "can't fill in. Load it with the LangSmith SDK's pull_prompt."
        )
    return version
