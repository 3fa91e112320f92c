"""Presigned tokens, each of which lets its holder give one piece of feedback.

The database has only a token's hash. To list a token again, the server derives it from its row's
salt and a secret that is not in the database.
"""

import hashlib
import hmac
import os
import secrets
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, select

from gradewell.records.period import DAY
from gradewell.store.bulk import raw_rows
from gradewell.store.schema import feedback_tokens
from gradewell.store.transactions import Store

_C = feedback_tokens.c
_KEPT_AFTER_EXPIRY = 7 * DAY
"""For this long, a token is refused as expired and not as unknown."""


@dataclass(frozen=True, slots=True)
class Grant:
    """What a token allows."""

    span_id: str
    key: str
    feedback_id: str
    expires_at: float
    project_id: str | None = None
    config: str | None = None
    """The key's scale as the client stated it, in JSON."""
    uses: int = 0


_GRANTS = select(*(_C[each.name] for each in fields(Grant)))


def create_tokens(store: Store, grants: Sequence[Grant]) -> list[str]:
    secret, salts = _server_secret(store), [secrets.token_hex(16) for _ in grants]
    tokens = [_derive(secret, salt) for salt in salts]
    rows = [
        {"hash": _hash(token), "salt": salt, **asdict(grant)}
        for token, salt, grant in zip(tokens, salts, grants, strict=True)
    ]
    with store.write() as connection:
        stale = _C.expires_at < time.time() - _KEPT_AFTER_EXPIRY
        connection.execute(feedback_tokens.delete().where(stale))
        if rows:
            connection.execute(feedback_tokens.insert(), rows)
    return tokens


def list_tokens(store: Store, span_id: str) -> Iterator[tuple[str, Grant]]:
    """A span's tokens that have not expired, and that were made with this server's secret."""
    query = _GRANTS.add_columns(_C.salt, _C.hash).order_by(_C.expires_at, _C.hash)
    with store.read() as connection:
        its = query.where(_C.span_id == span_id, _C.expires_at > time.time())
        rows = list(raw_rows(connection, its))
    secret = _server_secret(store)
    for *grant, salt, stored in rows:
        if _hash(token := _derive(secret, salt)) == stored:
            yield token, Grant(*grant)


def find_grant(connection: Connection, token: str) -> Grant | None:
    row = connection.execute(_GRANTS.where(_C.hash == _hash(token))).first()
    return None if row is None else Grant(*row)


def use_token(store: Store, token: str, most_uses: int) -> bool:
    """Count one use. False if the token has none left."""
    usable = feedback_tokens.update().where(_C.hash == _hash(token), _C.uses < most_uses)
    with store.write() as connection:
        return bool(connection.execute(usable.values(uses=_C.uses + 1)).rowcount)


def _server_secret(store: Store) -> bytes:
    """Servers that share a database can share the secret through GRADEWELL_TOKEN_SECRET."""
    if shared := os.environ.get("GRADEWELL_TOKEN_SECRET"):
        return os.fsencode(shared)
    path = store.local_folder("secrets") / "feedback-tokens"
    if not path.exists():
        # A link appears whole, and fails if another process came first.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_bytes(32))
            draft.flush()
            os.link(draft.name, path)
    return path.read_bytes()


def _derive(secret: bytes, salt: str) -> str:
    """128 bits, because the SDK takes only a UUID as a token."""
    return hmac.new(secret, salt.encode(), "sha256").hexdigest()[:32]


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
