"""Migrates the files beside a store. Each machine that shares a store has its own."""

from contextlib import suppress
from pathlib import Path

from gradewell.store.location import make_folder


def rename_folders(folder: Path) -> None:
    """Format 0001 kept resume manifests in `recipes`. The user may have other files there."""
    old, new = folder / "recipes", folder / "resume_manifests"
    with suppress(OSError):  # the folder is read-only, or another process is doing the same
        if manifests := list(old.glob(f"{'[0-9a-f]' * 32}.json")):
            make_folder(new)
            for path in manifests:
                path.replace(new / path.name)
            if [path.name for path in old.iterdir()] == [".gitignore"]:
                (old / ".gitignore").unlink()
                old.rmdir()
