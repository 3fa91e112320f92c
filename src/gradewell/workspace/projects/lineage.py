"""Assigns each span to its trace, in whatever order the spans arrived."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import Connection
from gradewell.store.traces.catalog import roots_by_alias
from gradewell.store.traces.spans import read_spans


def settle_roots(
    connection: Connection, merged: dict[str, SpanUpdate], recall: Callable[[Iterable[str]], object]
) -> None:
    """Leave each trace with one root.

    A span whose parent is in another process counts as the root, because that process may never
    send its spans. It gets its parent back when a true root, or an earlier such span, arrives.
    `recall` adds stored spans to `merged`.
    """
    if not (claimed := {p.trace_id or "" for p in merged.values() if _is_aliased_root(p)}):
        return
    recall(roots_by_alias(connection, claimed).values())
    candidates = defaultdict(list)
    for update in filter(_is_aliased_root, merged.values()):
        candidates[update.trace_id].append(update)
    for updates in candidates.values():
        updates.sort(key=lambda each: (bool(each.remote_parent_id), each.start or 0, each.id))
        for update in updates[1:]:
            update.parent_id = update.remote_parent_id


def _is_aliased_root(update: SpanUpdate) -> bool:
    return not update.parent_id and update.trace_id not in (None, update.id)


def traces_of(
    connection: Connection, merged: dict[str, SpanUpdate]
) -> tuple[dict[str, str], dict[str, str]]:
    """The root of each span, and the root that replaces each temporary trace id.

    While a span's root is unknown, its temporary trace id is the client's, or else the id of its
    highest known ancestor.
    """
    children = [update for update in merged.values() if update.parent_id]
    roots = [update for update in merged.values() if not update.parent_id]
    claimed = {r.trace_id: r.id for r in reversed(roots) if r.trace_id and r.trace_id != r.id}
    named = {update.trace_id for update in children if update.trace_id} | claimed.keys()
    aliases = claimed | roots_by_alias(connection, named - merged.keys())
    for key in (*merged, *read_spans(connection, aliases)):
        aliases.pop(key, None)  # a span's own id is never an alias
    moved = {old: aliases[old] for old in claimed if old in aliases}
    trace_of = {root.id: root.id for root in roots}
    trace_of |= {c.id: aliases.get(c.trace_id, c.trace_id) for c in children if c.trace_id}
    untraced = [update for update in children if not update.trace_id]
    parents = read_spans(connection, {str(update.parent_id) for update in untraced})
    for update in untraced:
        path: dict[str, None] = {}
        above = update.id
        while above in merged and above not in trace_of and above not in path:
            path[above], above = None, str(merged[above].parent_id)
        found = trace_of.get(above) or (parents[above].span.trace_id if above in parents else above)
        trace_of |= dict.fromkeys(path, found)
    moved |= {update.id: trace_of[update.id] for update in children}
    return {key: moved.get(root, root) for key, root in trace_of.items()}, moved
