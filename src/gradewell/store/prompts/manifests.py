"""The manifests that LangSmith's clients pushed."""

from sqlalchemy import select

from gradewell.records.prompt import PromptVersion
from gradewell.records.values import Fields, loads
from gradewell.store.schema import prompt_versions, prompts
from gradewell.store.transactions import Store


def last_manifest(store: Store, version: PromptVersion) -> tuple[int, Fields | None]:
    """The number and manifest of the last pushed version up to this one."""
    c = prompt_versions.c
    query = select(c.number, c.manifest).join_from(prompt_versions, prompts)
    pushed = prompts.c.name == version.name, c.number <= version.number, c.manifest.is_not(None)
    with store.read() as connection:
        row = connection.execute(query.where(*pushed).order_by(c.number.desc()).limit(1)).first()
    return (0, None) if row is None else (row.number, loads(row.manifest))
