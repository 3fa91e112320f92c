"""The server's keys, and the browser sessions that are opened with them."""

import hashlib
import secrets
import time
import unicodedata

from sqlalchemy import Connection, literal, select

from gradewell.records.errors import BadInput, Conflict, NotFound, did_you_mean
from gradewell.records.key import Key
from gradewell.records.values import storable
from gradewell.store.schema import keys, sessions
from gradewell.store.transactions import Store

SESSION_SECONDS = 30 * 86_400
_LONGEST_NAME = 100

_IS_VALID = keys.c.revoked_at.is_(None)
_KEYS = select(keys.c.name, keys.c.can_write, keys.c.created_at, keys.c.revoked_at)
_ANY_KEY = select(keys.c.pk).limit(1)


def create_key(store: Store, name: str, *, can_write: bool) -> str:
    """Create a key and return its secret, which can't be read again."""
    name = _as_stored(name)
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise BadInput(f"A key's name is one line of 1 to {_LONGEST_NAME} characters.")
    secret = f"gw_{secrets.token_urlsafe(32)}"
    with store.write(exclusive=True) as connection:
        if connection.execute(_KEYS.where(_IS_VALID, keys.c.name == name)).first():
            raise Conflict(f"A key is already named `{name}`. Choose another name, or revoke it.")
        made = {"name": name, "can_write": can_write, "created_at": time.time()}
        connection.execute(keys.insert().values(hash=_hash(secret), **made))
    return secret


def list_keys(store: Store) -> list[Key]:
    """List all keys, also the revoked ones, oldest first."""
    with store.read() as connection:
        return [Key(*row) for row in connection.execute(_KEYS.order_by(keys.c.pk))]


def revoke_key(store: Store, name: str) -> None:
    name = _as_stored(name)
    with store.write() as connection:
        revoking = keys.update().where(_IS_VALID, keys.c.name == name)
        if not connection.execute(revoking.values(revoked_at=time.time())).rowcount:
            hint = did_you_mean(name, connection.scalars(_KEYS.where(_IS_VALID)))
            raise NotFound(f"No key in use is named `{name}`. {hint}")


def forget_keys(store: Store) -> None:
    """Delete all keys, so that a server on loopback asks for none."""
    with store.write() as connection:
        connection.execute(keys.delete())


def has_keys(connection: Connection) -> bool:
    return connection.scalar(_ANY_KEY) is not None


def key_with(connection: Connection, secret: str) -> Key | None:
    row = connection.execute(_KEYS.where(_IS_VALID, keys.c.hash == _hash(secret))).first()
    return None if row is None else Key(*row)


def key_of_session(connection: Connection, token: str) -> Key | None:
    is_open = sessions.c.hash == _hash(token), sessions.c.expires_at > time.time()
    row = connection.execute(_KEYS.join_from(keys, sessions).where(_IS_VALID, *is_open)).first()
    return None if row is None else Key(*row)


def open_session(store: Store, secret: str) -> str | None:
    """Open a browser session and return its token, or None if the key is unknown or revoked."""
    with store.read() as connection:  # a wrong key must not take the write lock
        if key_with(connection, secret) is None:
            return None
    token, now = secrets.token_urlsafe(32), time.time()
    row = select(literal(_hash(token)), keys.c.pk, literal(now + SESSION_SECONDS))
    with store.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at < now))
        its_row = row.where(keys.c.hash == _hash(secret))
        connection.execute(sessions.insert().from_select(sessions.c.keys(), its_row))
    return token


def close_session(store: Store, token: str) -> None:
    with store.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.hash == _hash(token)))


def _as_stored(name: str) -> str:
    return unicodedata.normalize("NFC", storable(name)).strip()


def _hash(secret: str) -> str:
    """Secrets have 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(storable(secret).strip().encode()).hexdigest()
