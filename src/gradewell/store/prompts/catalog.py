"""Prompts: finding, creating, changing and deleting them."""

import time
import unicodedata
from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, func, select, true

from gradewell.records.errors import Conflict, NotFound, did_you_mean
from gradewell.records.ids import new_id
from gradewell.records.prompt import PromptRecord, checked_name
from gradewell.records.translation import _
from gradewell.records.values import Fields, dumps, loads, storable
from gradewell.store.schema import prompt_label_moves as moves
from gradewell.store.schema import prompt_versions, prompts
from gradewell.store.transactions import Store


def list_prompts(store: Store) -> list[PromptRecord]:
    """List the prompts, the last changed first."""
    with store.read() as connection:
        return _read(connection, true())


def find_prompt(store: Store, name: str) -> PromptRecord:
    with store.read() as connection:
        return prompt_named(connection, name)


def prompt_named(connection: Connection, name: str) -> PromptRecord:
    name = unicodedata.normalize("NFC", storable(name))
    if found := _read(connection, prompts.c.name == name):
        return found[0]
    names = list(connection.scalars(select(prompts.c.name).limit(1000)))
    hint = did_you_mean(name, names) if names else _("Save one with `gradewell prompt save`.")
    raise NotFound(_("There is no prompt `%(name)s`. %(hint)s", name=f"{name:.200}", hint=hint))


def create_prompt(store: Store, name: str, description: str, extras: Fields) -> PromptRecord:
    """Create a prompt that has no version yet."""
    with store.write(exclusive=True) as connection:
        if not add_if_new(connection, name):
            raise Conflict(_("A prompt is already named `%(name)s`.", name=name))
        return _update(connection, name, description, extras)


def add_if_new(connection: Connection, name: str) -> bool:
    name, now = checked_name(name), time.time()
    if connection.scalar(select(prompts.c.pk).filter_by(name=name)):
        return False
    connection.execute(
        prompts.insert().values(id=new_id(), name=name, created_at=now, updated_at=now)
    )
    return True


def update_prompt(store: Store, name: str, description: str | None, extras: Fields) -> PromptRecord:
    """Change the description unless it is None, and these extras."""
    with store.write(exclusive=True) as connection:
        return _update(connection, name, description, extras)


def delete_prompt(store: Store, name: str) -> None:
    """Delete a prompt with its versions and labels."""
    with store.write(exclusive=True) as connection:
        connection.execute(prompts.delete().filter_by(pk=prompt_named(connection, name).pk))


def touch(connection: Connection, prompt: PromptRecord, **values: object) -> None:
    changing = prompts.update().filter_by(pk=prompt.pk)
    connection.execute(changing.values(updated_at=time.time(), **values))


def _update(
    connection: Connection, name: str, description: str | None, extras: Fields
) -> PromptRecord:
    prompt = prompt_named(connection, name)
    description = prompt.description if description is None else storable(description)
    touch(connection, prompt, description=description, extras=dumps(prompt.extras | extras))
    return prompt_named(connection, name)


def _read(connection: Connection, where: ColumnElement[bool]) -> list[PromptRecord]:
    its_moves = moves.c.prompt_pk.in_(select(prompts.c.pk).where(where))
    last = select(func.max(moves.c.pk)).where(its_moves).group_by(moves.c.prompt_pk, moves.c.label)
    placed = select(*moves.c["prompt_pk", "label", "number"]).order_by(moves.c.label)
    labels: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for pk, label, number in connection.execute(placed.where(moves.c.pk.in_(last))):
        if number is not None:
            labels[pk][label] = number
    v = prompt_versions.c
    newest = [
        select(column).where(v.prompt_pk == prompts.c.pk).order_by(v.number.desc()).limit(1)
        for column in (v.number, v.hash)
    ]
    query = select(prompts, *(each.scalar_subquery() for each in newest)).where(where)
    rows = connection.execute(query.order_by(prompts.c.updated_at.desc(), prompts.c.pk.desc()))
    return [
        PromptRecord(pk, uuid, name, about, made, changed, loads(extras), n or 0, h, labels[pk])
        for pk, uuid, name, about, made, changed, extras, n, h in rows
    ]
