"""The names under which people sign labels and edits. No two browsers share one by accident."""

from itertools import count

from sqlalchemy import ColumnElement, Connection, select

from gradewell.store.change_tokens import note_change
from gradewell.store.schema import annotations, people
from gradewell.store.transactions import Store

_P, _A = people.c, annotations.c


def find_author(store: Store, browser: str, name: str, *, used_before: bool = False) -> str:
    """What this browser's work under a name is signed with, or would be. It writes nothing."""
    with store.read() as connection:
        return _known(connection, browser, name) or _free(connection, name, used_before)


def claim_author(store: Store, browser: str, name: str, *, used_before: bool = False) -> str:
    """The name itself for the first browser that signs with it, and then `NAME #2` and so on.

    With `used_before`, labels under that name which no browser has claimed are this browser's.
    """
    with store.read() as connection:
        if author := _known(connection, browser, name):
            return author
    with store.write(exclusive=True) as connection:
        if (author := _known(connection, browser, name)) is None:
            author = _free(connection, name, used_before)
            connection.execute(people.insert().values(browser=browser, name=name, author=author))
    return author


def share_author(store: Store, browser: str, name: str) -> None:
    """Make a browser the same person as the first one with that name, and move its labels.

    Where both have labelled one trial, both labels stay.
    """
    with store.write(exclusive=True) as connection:
        if (numbered := _known(connection, browser, name)) not in (None, name):
            other = annotations.alias().c
            same = (other[each] == _A[each] for each in ("span_id", "key", "settles"))
            twin = select(other.pk).where(*same, other.author == name, other.sender.is_(None))
            moved = annotations.update().where(*_labels_by(numbered), ~twin.exists())
            changed = connection.scalars(moved.values(author=name).returning(_A.experiment_pk))
            note_change(connection, changed.all(), "labels")
        connection.execute(people.delete().filter_by(browser=browser, name=name))
        connection.execute(people.insert().values(browser=browser, name=name, author=name))


def is_claimed(connection: Connection, author: str) -> bool:
    return connection.scalar(select(_P.author).filter_by(author=author).limit(1)) is not None


def _known(connection: Connection, browser: str, name: str) -> str | None:
    author: str | None = connection.scalar(select(_P.author).filter_by(browser=browser, name=name))
    return author


def _free(connection: Connection, name: str, used_before: bool) -> str:
    def is_free(author: str) -> bool:
        if is_claimed(connection, author):
            return False
        if used_before and author == name:
            return True
        return connection.scalar(select(_A.pk).where(*_labels_by(author)).limit(1)) is None

    return next(filter(is_free, (f"{name} #{n}" if n > 1 else name for n in count(1))))


def _labels_by(author: str | None) -> tuple[ColumnElement[bool], ...]:
    return _A["key"].is_not(None), _A.sender.is_(None), _A.author == author
