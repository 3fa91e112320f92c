"""The judge that needs no key."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gradewell.models.embedded.download import (
    FOLDER_SETTING,
    is_downloaded,
    model_folder,
    model_identity,
)
from gradewell.models.embedded.verdict import Assessment, shipped_weights
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.values import fingerprint

if TYPE_CHECKING:
    from gradewell.models.embedded.correctness import Case
    from gradewell.models.embedded.entailment import EntailmentModel
    from gradewell.models.embedded.support import Grounding

MAX_CHARACTERS = 500_000
MAX_REFERENCE_CHARACTERS = 10_000


class EmbeddedJudge:
    """Grades on this machine, on a thread for each core. Several event loops may share it."""

    name = "embedded"

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._loading = threading.Lock()
        self._model: EntailmentModel | None = None
        self._pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="gradewell-judge")

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the model and the weights, which are fitted again when a signal changes."""
        return fingerprint(model_identity(self._folder), shipped_weights())

    @property
    def is_downloaded(self) -> bool:
        return is_downloaded(self._folder)

    def prepare(self) -> None:
        """Download the model if need be, and load it. Blocks."""
        self._load()

    async def correctness(
        self, question: str, answer: str, references: Sequence[str]
    ) -> Assessment:
        """Whether the answer is true to any one reference and contradicts nothing in it."""
        from gradewell.models.embedded.correctness import read_case

        _check_size("references", MAX_REFERENCE_CHARACTERS, *references)
        _check_size("text", MAX_CHARACTERS, question, answer, *references)
        read = partial(read_case, question, answer, references)
        return await self._run(read, question, answer, " ".join(references))

    async def support(self, answer: str, passages: Sequence[str], question: str = "") -> Assessment:
        """Whether the passages back every claim of the answer."""
        from gradewell.models.embedded.support import read_grounding

        _check_size("text", MAX_CHARACTERS, question, answer, *passages)
        read = partial(read_grounding, question, answer, passages)
        return await self._run(read, answer, " ".join(passages))

    async def _run(
        self, read: Callable[[], "Case | Grounding | Assessment"], *texts: str
    ) -> Assessment:
        def assess() -> Assessment:
            from gradewell.models.embedded.language import is_measured

            if not isinstance(found := read(), Assessment):
                model, weights = self._load(), shipped_weights()
                relations = {name: model.relate(pair) for name, pair in found.pairs().items()}
                evidence = found.evidence(relations, weights["conclusion"])
                found = evidence.weigh(weights[evidence.kind])
            if all(map(is_measured, texts)):
                return found
            comment = f"{found.comment} This judge is measured on English, Korean and Chinese only."
            return replace(found, sure=False, comment=comment)

        return await asyncio.wrap_future(self._pool.submit(assess))

    def _load(self) -> "EntailmentModel":
        with self._loading:
            if self._model is None:
                from gradewell.models.embedded.entailment import EntailmentModel
                from gradewell.models.embedded.language import is_measured

                folder = model_folder(self._folder)
                try:
                    self._model = EntailmentModel(folder)
                except Exception as error:  # each library has its own errors for a damaged file
                    raise BadInput(
                        f"Could not load the embedded judge's model from {folder} "
                        f"({type(error).__name__}: {error}). Delete its files and fetch them again."
                    ) from error
                is_measured("")  # loads the detector before any trial is timed
            return self._model


def embedded_judge() -> EmbeddedJudge:
    """This process's judge, so that the model loads once."""
    folder = os.environ.get(FOLDER_SETTING)
    return _judge(Path(folder).expanduser().absolute() if folder else None, os.getpid())


@cache
def _judge(folder: Path | None, process: int) -> EmbeddedJudge:
    # Keyed by process, because a forked child inherits the judge but not its threads.
    return EmbeddedJudge(folder)


def _check_size(what: str, limit: int, *texts: str) -> None:
    if (size := sum(map(len, texts))) > limit:
        raise NoVerdict(
            f"The embedded judge reads at most {limit:,} characters of {what} for one verdict, "
            f"and this has {size:,}. Grade a smaller field, or use an LLM judge."
        )
