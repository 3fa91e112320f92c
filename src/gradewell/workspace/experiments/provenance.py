"""The project's files that an experiment's target read, and how they have changed since.

The experiment keeps their hashes. Their texts stay on this machine, and are never exported.
"""

import difflib
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from gradewell.engine.file_reads import FileVersions, Version, version_of
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.secrets import HIDDEN, is_secret_name, redact
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import list_experiments
from gradewell.store.location import project_folder

FILES = "files"
TARGET_CHANGED = "target_changed"

_FOLDER = "sources"
_SHOWN_SUFFIXES = (".py", ".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt", ".yaml", ".yml")
_MOST_TEXTS = 200
_MOST_LINES = 40
_SETTING = re.compile(r"""([\w-]{1,80})["']?[ \t]*[:=][ \t]*(["'][^"'\s]+["']|\S+$)""", re.M)


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    change: Literal["changed", "added", "removed"]
    diff: str = ""
    """Empty unless this machine has both texts."""


class Provenance:
    """Keeps an experiment's record up to date with what its target reads."""

    def __init__(self, store: Store, record: ExperimentRecord) -> None:
        self._store, self._record = store, record
        self._was_mixed = bool(record.settings.get(TARGET_CHANGED))
        self._written: set[str] = set()
        self.mixed: set[str] = set()
        """The files that trials read in more than one version."""

    def note(self, versions: FileVersions) -> None:
        files = dict(self._record.settings.get(FILES) or {})
        for name, version in versions.items():
            if version is None or name in self._written:
                self._written.add(name)
                self.mixed.discard(name)
                files.pop(name, None)
                continue
            if files.get(name, version.hash) != version.hash:
                self.mixed.add(name)
            files[name] = version.hash
            if len(files) <= _MOST_TEXTS and name.endswith(_SHOWN_SUFFIXES):
                self._keep_text(version)
        settings = self._record.settings | {FILES: files, TARGET_CHANGED: True}
        if not (self._was_mixed or self.mixed):
            del settings[TARGET_CHANGED]
        self._record.settings = settings

    def _keep_text(self, version: Version) -> None:
        text = (version.content or b"").decode("utf-8-sig", "replace")
        # A file with only one word may hold an API key.
        if len(text.split()) > 1 or not text.isascii():
            path = self._store.local_folder(_FOLDER) / version.hash
            if not path.exists():
                path.write_text(_SETTING.sub(_hide_secret, redact(text)), encoding="utf-8")


def was_read_here(store: Store, version: Version) -> bool:
    """Whether a target on this machine has read a text file with this content."""
    return (store.folder / _FOLDER / version.hash).is_file()


def forget_sources(store: Store) -> None:
    """Delete the texts that no experiment names any more."""
    named = (each.settings.get(FILES) for each in list_experiments(store))
    in_use = {str(each) for files in named if isinstance(files, dict) for each in files.values()}
    for path in (store.folder / _FOLDER).glob("[!.]*"):
        if path.name not in in_use:
            path.unlink(missing_ok=True)


def edited_since(record: ExperimentRecord) -> dict[str, str]:
    """The files that are no longer as its target read them, each with today's hash."""
    root, files = project_folder(), record.settings.get(FILES) or {}
    now = {name: version_of(root / name).hash for name in files}
    return {name: found for name, found in now.items() if files[name] not in (found, HIDDEN)}


def changed_files(
    store: Store, baseline: ExperimentRecord, candidate: ExperimentRecord
) -> list[FileChange]:
    """List the files that differ between two experiments, if both list their files."""
    before, after = baseline.settings.get(FILES), candidate.settings.get(FILES)
    if not isinstance(before, dict) or not isinstance(after, dict):
        return []
    changes = [
        FileChange(name, "changed", _diff(store.folder / _FOLDER, before[name], after[name]))
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name] and HIDDEN not in (before[name], after[name])
    ]
    changes += [FileChange(name, "added") for name in sorted(after.keys() - before.keys())]
    return changes + [FileChange(name, "removed") for name in sorted(before.keys() - after.keys())]


def _diff(folder: Path, *hashes: object) -> str:
    # Others may write to a shared store, so a hash must not lead out of the folder.
    paths = [folder / each for each in map(str, hashes) if each.isalnum()]
    if len(paths) < 2 or not all(path.is_file() for path in paths):
        return ""
    old, new = (path.read_text(encoding="utf-8").splitlines() for path in paths)
    lines = list(islice(difflib.unified_diff(old, new, n=1, lineterm=""), 2, None))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"... {len(lines) - _MOST_LINES + 1:,} more lines"]
    return "\n".join(lines)


def _hide_secret(setting: re.Match[str]) -> str:
    return (
        setting[0].removesuffix(setting[2]) + HIDDEN if is_secret_name(setting[1]) else setting[0]
    )
