"""Notes which versions an experiment used, when only its traces name them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict

from sqlalchemy import Connection, select

from gradewell.records.errors import BadInput
from gradewell.records.experiment import PROMPTS
from gradewell.records.prompt import RunPrompt, run_prompts_in
from gradewell.records.values import Fields, dumps, loads
from gradewell.store.prompts.versions import version_named
from gradewell.store.schema import experiments


def note_uses(connection: Connection, experiment_pk: int, references: Iterable[str]) -> Fields:
    """Add the versions that the registry has to the experiment's settings, and return those."""
    mine = experiments.c.pk == experiment_pk
    query = select(experiments.c.settings).where(mine)
    settings: Fields = loads(connection.execute(query).scalar_one())
    known = run_prompts_in(settings)
    for reference in sorted(set(references)):
        with suppress(BadInput):
            version = version_named(connection, reference)
            if not any(each.is_of(version) for each in known):
                known.append(RunPrompt(version.name, version.number, version.hash, filled=True))
                settings[PROMPTS] = list(map(asdict, known))
                connection.execute(
                    experiments.update().where(mine).values(settings=dumps(settings))
                )
    return settings
