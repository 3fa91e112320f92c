"""Saves a search's progress and spending, so that it can resume.

It is a file on this machine: what others write to a shared store must not become a prompt here.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

from gradewell.files.writing import replacing
from gradewell.records.values import dumps, loads
from gradewell.store.database import Store

_FOLDER = "searches"


@dataclass
class Journal:
    name: str = field(default_factory=lambda: f"improve-{os.urandom(3).hex()}")
    drafts: dict[str, str | None] = field(default_factory=dict)
    """What the model wrote, by round and parent. None where it gave no usable reply."""
    prompts: list[str] = field(default_factory=list)
    """Those that were run, the user's first. A prompt's place here is its number."""
    read: list[int] = field(default_factory=list)
    """The numbers of the prompts that the target is known to have read."""
    finalists: list[int] = field(default_factory=list)
    trials: int = 0
    requests: int = 0
    """Both are counted as they start, so that an interruption hides none."""
    writer_tokens: int = 0
    writer_cost: float | None = 0.0
    dearest_request: float = 0.0

    def __post_init__(self) -> None:
        self._path = Path()

    @classmethod
    def open(cls, store: Store, identity: str, *, restart: bool) -> "Journal":
        path = store.local_folder(_FOLDER) / f"{identity}.json"
        journal = cls(**loads(path.read_bytes())) if path.is_file() and not restart else cls()
        journal._path = path
        # No later step depends on the last failed requests, so they are made again.
        while journal.drafts and [*journal.drafts.values()][-1] is None:
            journal.drafts.popitem()
        return journal

    def number_of(self, prompt: str) -> int:
        if prompt not in self.prompts:
            self.prompts.append(prompt)
            self.save()
        return self.prompts.index(prompt)

    def save(self) -> None:
        with replacing(self._path) as draft:
            draft.write_text(dumps(self), encoding="utf-8")
