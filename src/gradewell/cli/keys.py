"""`gradewell keys`"""

from cyclopts import App

from gradewell.cli.options import AsJson
from gradewell.cli.output import Yes, confirm_deletion, print_json
from gradewell.reports.layout import table
from gradewell.reports.terminal import note, out
from gradewell.reports.wording import when
from gradewell.store import keys
from gradewell.store.database import open_store

app = App(name="keys", help="Create, list and revoke the server's API keys.", version_flags=())


@app.command(sort_key=0)
def create(name: str, /, *, read_only: bool = False, as_json: AsJson = False) -> None:
    """Create a key and print it. Once a key exists, every request to the server needs one.

    Args:
        name: The person or program that will use it. Their labels are stored under this name.
        read_only: The key can read everything, but can't change anything.
    """
    secret = keys.create_key(open_store(), name, can_write=not read_only)
    if as_json:
        print_json({"name": name, "can_write": not read_only, "key": secret})
    else:
        print(secret, flush=True)
    note(f"Created the {_rights(not read_only)} key `{name}`. Copy it now: it is not shown again.")
    note("Set it as LANGSMITH_API_KEY, send it as the header x-api-key, or sign in with it.")


@app.command(name="list", sort_key=1)
def list_keys(*, as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    found = keys.list_keys(open_store(create=False))
    rows = [
        (
            k.name,
            _rights(k.can_write),
            when(k.created_at),
            when(k.revoked_at) if k.revoked_at else "",
        )
        for k in found
    ]
    if as_json:
        print_json({"keys": found})
    elif found:
        out().print(table(("key", "access", "created", "revoked"), rows))
    else:
        note("No keys. Make one with `gradewell keys create NAME`.", "")


@app.command(sort_key=2)
def revoke(name: str, /) -> None:
    """Revoke a key now, and end the browser sessions that use it.

    Args:
        name: The key's name.
    """
    store = open_store(create=False)
    keys.revoke_key(store, name)
    note(f"Revoked `{name}`.")
    if all(key.revoked_at for key in keys.list_keys(store)):
        note(
            "No key is left, so the server refuses all requests. To allow them: gradewell keys "
            "clear"
        )


@app.command(sort_key=3)
def clear(*, yes: Yes = False) -> None:
    """Delete all keys, so that a server on localhost needs no key again."""
    store = open_store(create=False)
    in_use = [key.name for key in keys.list_keys(store) if not key.revoked_at]
    confirm_deletion(lambda: [f"the key `{name}`" for name in in_use], yes=yes)
    keys.forget_keys(store)
    note("The store has no keys now. A server on localhost needs no key.")


def _rights(can_write: bool) -> str:
    return "read-write" if can_write else "read-only"
