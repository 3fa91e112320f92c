"""The versions of a prompt, which are only ever added."""

import hashlib
import time
from typing import Any

from sqlalchemy import Connection, Row, select

from gradewell.records.errors import Conflict, NotFound, listed
from gradewell.records.prompt import (
    FIXED_VERSION,
    LATEST,
    SHORT_HASH,
    PromptRecord,
    PromptVersion,
    split_reference,
)
from gradewell.records.template import Template
from gradewell.records.translation import _
from gradewell.records.values import Fields, dumps, json_bytes, loads, storable
from gradewell.store.prompts.catalog import add_if_new, prompt_named, touch
from gradewell.store.schema import prompt_versions, prompts
from gradewell.store.transactions import Store

_c = prompt_versions.c
_VERSIONS = select(
    prompts.c.name, *_c["number", "hash", "template", "created_at", "author", "note"]
).join_from(prompt_versions, prompts)


def add_version(
    store: Store,
    name: str,
    template: Template,
    *,
    author: str,
    note: str = "",
    manifest: Fields | None = None,
    parent: str | None = None,
) -> tuple[PromptVersion, bool]:
    """Save a version, unless the latest is the same. Returns it, and whether it is new.

    With `parent`, the version that was edited, it is refused if another was saved meanwhile.
    """
    with store.write(exclusive=True) as connection:
        add_if_new(connection, name)
        prompt = prompt_named(connection, name)
        if parent is not None and _version(connection, prompt, parent).number != prompt.latest:
            raise Conflict(
                _(
                    "`%(name)s` has a newer version, %(latest)s, than the one that this change "
                    "started from. Load it, and make the change again.",
                    name=prompt.name,
                    latest=prompt.latest,
                )
            )
        if prompt.latest:
            latest = _version(connection, prompt, LATEST)
            template = template.edited_from(latest.template) if manifest is None else template
            is_same = manifest is None or manifest == _manifest(connection, latest)
            if is_same and latest.template == template:
                return latest, False
        number = prompt.latest + 1
        unique = hashlib.sha256(json_bytes([prompt.id, number, template.digest])).hexdigest()
        row = prompt_versions.insert().values(
            prompt_pk=prompt.pk,
            number=number,
            hash=unique,
            created_at=time.time(),
            author=storable(author),
            note=storable(note),
            template=dumps(template.as_dict()),
            manifest=None if manifest is None else dumps(manifest),
        )
        connection.execute(row)
        touch(connection, prompt)
        return _version(connection, prompt, unique), True


def find_version(store: Store, reference: str) -> PromptVersion:
    """Find `NAME@VERSION`, where VERSION is a number, a label, `latest` or the start of a hash."""
    with store.read() as connection:
        return version_named(connection, reference)


def version_named(connection: Connection, reference: str) -> PromptVersion:
    name, version = split_reference(reference)
    return _version(connection, prompt_named(connection, name), version)


def list_versions(
    store: Store, prompt: PromptRecord, offset: int = 0, limit: int | None = None
) -> list[PromptVersion]:
    """List a prompt's versions, newest first."""
    query = _VERSIONS.where(_c.prompt_pk == prompt.pk).order_by(_c.number.desc())
    with store.read() as connection:
        return list(map(_record, connection.execute(query.offset(offset).limit(limit))))


def references_by_hash(connection: Connection) -> dict[str, str]:
    """`NAME@NUMBER` by the name and short hash, for every version."""
    rows = connection.execute(_VERSIONS.with_only_columns(prompts.c.name, _c.hash, _c.number))
    return {f"{name}@{commit[:SHORT_HASH]}": f"{name}@{number}" for name, commit, number in rows}


def _manifest(connection: Connection, version: PromptVersion) -> Fields | None:
    text = connection.scalar(select(_c.manifest).filter_by(hash=version.hash))
    return None if text is None else dict(loads(text))


def _version(connection: Connection, prompt: PromptRecord, version: str) -> PromptVersion:
    number = prompt.latest if version == LATEST else prompt.labels.get(version, 0)
    which = _c.number == number
    if FIXED_VERSION.fullmatch(version):
        is_hash = len(version) >= SHORT_HASH
        which = _c.hash.startswith(version) if is_hash else _c.number == int(version)
    if row := connection.execute(_VERSIONS.where(_c.prompt_pk == prompt.pk, which)).first():
        return _record(row)
    if not prompt.latest:
        raise NotFound(_("The prompt `%(name)s` has no version yet.", name=prompt.name))
    labels = (
        _("Its labels: %(names)s.", names=listed(prompt.labels))
        if prompt.labels
        else _("It has no labels.")
    )
    raise NotFound(
        _(
            "The prompt `%(name)s` has no version or label `%(version)s`. Its latest "
            "version is %(latest)s. %(labels)s",
            name=prompt.name,
            version=f"{version:.200}",
            latest=prompt.latest,
            labels=labels,
        )
    )


def _record(row: Row[*tuple[Any, ...]]) -> PromptVersion:
    name, number, commit, template, *rest = row
    return PromptVersion(name, number, commit, Template.from_dict(loads(template)), *rest)
