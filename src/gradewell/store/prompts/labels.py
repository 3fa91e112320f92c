"""The labels of a prompt, as the history of their moves."""

import time
from dataclasses import fields

from sqlalchemy import Connection, select

from gradewell.records.errors import NotFound, did_you_mean
from gradewell.records.prompt import LabelMove, PromptRecord, PromptVersion, checked_label
from gradewell.records.translation import _
from gradewell.records.values import shallow_fields, storable
from gradewell.store.prompts.catalog import prompt_named, touch
from gradewell.store.schema import prompt_label_moves as moves
from gradewell.store.schema import prompt_versions
from gradewell.store.transactions import Store


def move_label(
    store: Store,
    version: PromptVersion,
    label: str,
    author: str,
    experiment: str | None = None,
    baseline: str | None = None,
) -> int | None:
    """Put a label on a version. Returns the number of the version that had it."""
    label = checked_label(label)
    with store.write(exclusive=True) as connection:
        prompt = prompt_named(connection, version.name)
        if not connection.scalar(select(prompt_versions.c.number).filter_by(hash=version.hash)):
            raise NotFound(f"`{version.reference}` is not in this store. Save it first.")
        if prompt.labels.get(label) != version.number or experiment:
            by = storable(author)
            move = LabelMove(label, version.number, time.time(), by, experiment, baseline)
            _add(connection, prompt, move)
        return prompt.labels.get(label)


def remove_label(store: Store, name: str, label: str, author: str) -> None:
    label = checked_label(label)
    with store.write(exclusive=True) as connection:
        prompt = prompt_named(connection, name)
        if label not in prompt.labels:
            hint = did_you_mean(label, prompt.labels)
            raise NotFound(
                _(
                    "The prompt `%(name)s` has no label `%(label)s`. %(hint)s",
                    name=prompt.name,
                    label=label,
                    hint=hint,
                )
            )
        _add(connection, prompt, LabelMove(label, None, time.time(), storable(author)))


def label_history(store: Store, prompt: PromptRecord, limit: int | None = None) -> list[LabelMove]:
    """List the moves of a prompt's labels, newest first."""
    query = select(*(moves.c[each.name] for each in fields(LabelMove)))
    query = query.filter_by(prompt_pk=prompt.pk).order_by(moves.c.pk.desc()).limit(limit)
    with store.read() as connection:
        return [LabelMove(*row) for row in connection.execute(query)]


def _add(connection: Connection, prompt: PromptRecord, move: LabelMove) -> None:
    connection.execute(moves.insert().values(prompt_pk=prompt.pk, **shallow_fields(move)))
    touch(connection, prompt)
