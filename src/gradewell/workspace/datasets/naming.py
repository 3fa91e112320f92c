"""The names of datasets."""

import os
from pathlib import Path

from gradewell.files.tables import SUFFIXES, suffix_of
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.translation import _
from gradewell.records.values import fingerprint
from gradewell.store.location import project_folder

_LONGEST_NAME = 200


def name_for(source: object, first: Example) -> str:
    """The default name of a dataset: a file's path in the project, or a hash of a first example."""
    if not isinstance(source, str | os.PathLike):
        return f"examples-{fingerprint(first.inputs)[:8]}"
    return name_of_file(source)


def checked_name(name: str) -> str:
    """A name that a person chose, if commands can find a dataset by it."""
    if not (name := name.strip()):
        raise BadInput(_("A dataset's name can't be blank."))
    if len(name) > _LONGEST_NAME:
        raise BadInput(_("A dataset's name has at most %(most)s characters.", most=_LONGEST_NAME))
    if follows_a_file(name) or name.lower().endswith(".py"):
        raise BadInput(_("`%(name)s` would be read as a file. Choose another name.", name=name))
    return name


def follows_a_file(name: str) -> bool:
    """Whether a dataset of this name was stored from a file, which runs read again."""
    return suffix_of(name) in SUFFIXES


def name_of_file(file: str | os.PathLike[str]) -> str:
    path, project = Path(file).expanduser().resolve(), project_folder().resolve()
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()
