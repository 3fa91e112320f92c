"""Finds the production traces that mention a word."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, case, func, select

from gradewell.store.schema import annotations, graders, spans, traces
from gradewell.store.word_search import Sql, is_among, keys_with

_S, _T, _A = spans.c, traces.c, annotations.c
_ROOT = spans.alias().c
_IS_CHILD = _S.parent_id.is_not(None)
_UNDER_A_BARE_ROOT = (
    select(_ROOT.id)
    .where(_ROOT.id == _S.trace_id, func.coalesce(_ROOT.inputs, "{}") == "{}")
    .correlate(spans)
    .exists()
)
# Other steps only repeat the values of these, unless the root is an empty HTTP request.
_HAS_OWN_VALUES = _S.kind.in_(["llm", "tool", "retriever"]) | _UNDER_A_BARE_ROOT


def traces_with(
    connection: Connection, project_pk: int, word: str, ids: Collection[str]
) -> set[str]:
    """Those of these traces that have the word where a person would look for it.

    That is its facets, thread, errors and feedback, and what its root, models, tools and searches
    got and gave. System prompts and the definitions of tools are left out, since all have them.
    """
    left = set(ids)

    def search(
        trace_id: Sql, *scope: Sql, texts: Sequence[Sql] = (), cells: Sequence[Sql] = ()
    ) -> None:
        if left:
            scope = is_among(connection, trace_id, left), *scope
            found = keys_with(
                connection,
                word,
                trace_id,
                *scope,
                texts=texts,
                cells=cells,
                with_instructions=False,
            )
            left.difference_update(found)

    values, said = [_S.inputs, _S.outputs], [_A.comment, _A.text, _A.correction]
    search(_T.id, texts=[_T.facets, _T.thread_id])
    search(_S.id, texts=[_S.name, _S.error], cells=values)
    search(_A.span_id, _A["key"].is_not(None), texts=said)
    its_graders = select(graders.c.pk).where(graders.c.experiment_pk == project_pk)
    search(_A.span_id, _A.grader_pk.in_(its_graders), ~_A.superseded, texts=said)
    search(_S.trace_id, _IS_CHILD, _A.span_id == _S.id, _A["key"].is_not(None), texts=said)
    named = case((_S.kind.in_(["tool", "retriever"]), _S.name))
    search(_S.trace_id, _IS_CHILD, texts=[named, _S.error])
    search(_S.trace_id, _IS_CHILD, _HAS_OWN_VALUES, cells=values)
    return set(ids) - left
