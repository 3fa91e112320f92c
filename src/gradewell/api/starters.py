"""The starter projects: copies one out, and runs the handbook's as a demonstration."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gradewell.records.errors import BadInput, listed, missing_extra

if TYPE_CHECKING:
    from gradewell.api.experiment import Experiment

Starter = Literal["handbook", "email", "support"]

# The starters' folders have no __init__.py, so `email` never hides Python's own module.
STARTERS = Path(__file__).resolve().parents[1] / "starters"
DEMO_DATASET = "handbook-demo"
DEMO_AGENTS = ("faq_only", "faq_then_documents")

_LEFT_BY_RUNNING = {"__pycache__", ".pytest_cache", ".gradewell", ".env"}
_EXTRA_MODULES = ("langgraph", "langchain", "langchain_openai")


def write_starter(starter: Starter, folder: Path, *, force: bool = False) -> None:
    """Copy a starter into a folder. Without `force`, it writes nothing if any file exists."""
    source = STARTERS / starter
    paths = [path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file()]
    files = [path for path in paths if _LEFT_BY_RUNNING.isdisjoint(path.parts)]
    try:
        taken = sorted({place for path in files for place in _in_the_way(folder, path)})
        if taken and not force:
            raise BadInput(
                f"Nothing was written, because this is there already: {listed(taken, 3)}. "
                f"Replace it with --force, or name another folder: gradewell init {starter} DIR"
            )
        for path in files:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / path, folder / path)
    except OSError as error:
        raise BadInput(
            f"Can't write to {folder}: {error.strerror}. Name another folder."
        ) from error


def require_extra(need: str) -> None:
    if not all(map(find_spec, _EXTRA_MODULES)):
        raise missing_extra(need, "starters")


def run_demo() -> Iterator["Experiment"]:
    """Run each handbook agent that needs no key, and grade it with the embedded judge."""
    require_extra("The demo")
    from gradewell.api.evaluate import evaluate
    from gradewell.workspace.datasets.dataset import Dataset

    dataset = Dataset.save(
        STARTERS / "handbook" / "golden.csv",
        name=DEMO_DATASET,
        description="Model-written questions about the Clef employee handbook.",
    )
    dataset.notes.clear()
    return (
        evaluate(
            f"gradewell.starters.handbook.handbook_agent.keyless:{agent}",
            dataset,
            ["correctness", "retrieval"],
            experiment_prefix=agent,
            judge="embedded",
            summary=False,
        )
        for agent in DEMO_AGENTS
    )


def _in_the_way(folder: Path, path: Path) -> Iterator[Path]:
    """The file itself, or a file where one of its folders must go."""
    if os.path.lexists(folder / path):
        yield folder / path
    parents = (folder / parent for parent in path.parents)
    yield from (place for place in parents if os.path.lexists(place) and not place.is_dir())
