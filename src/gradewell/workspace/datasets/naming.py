"""The default names of datasets."""

import os
from pathlib import Path

from gradewell.records.example import Example
from gradewell.records.values import fingerprint
from gradewell.store.location import project_folder


def name_for(source: object, first: Example) -> str:
    """The default name of a dataset: a file's path in the project, or a hash of a first example."""
    if not isinstance(source, str | os.PathLike):
        return f"examples-{fingerprint(first.inputs)[:8]}"
    return name_of_file(source)


def name_of_file(file: str | os.PathLike[str]) -> str:
    path, project = Path(file).expanduser().resolve(), project_folder().resolve()
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()
