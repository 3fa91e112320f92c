"""References that were corrected after an experiment ran, and the step that grades against them."""

from collections.abc import Iterable
from dataclasses import dataclass

from gradewell.analysis.results import Results
from gradewell.engine.options import RunOptions
from gradewell.evaluators import BUILT_IN
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.restoring import restored_evaluator
from gradewell.models.bridge import wait_for
from gradewell.records.errors import BadInput
from gradewell.records.example import Example, content_hash
from gradewell.records.score import Grader
from gradewell.records.secrets import HIDDEN
from gradewell.records.translation import ENGLISH, _, in_language
from gradewell.records.values import Fields
from gradewell.store.database import Store
from gradewell.store.datasets.corrections import corrected_revisions, newest_number, read_contents
from gradewell.store.datasets.examples import read_examples
from gradewell.store.datasets.versions import read_version
from gradewell.store.locks import still_running
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.copying import copy_experiment
from gradewell.workspace.experiments.deleting import delete_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.resume_manifest import read_manifest
from gradewell.workspace.runs.run import Run
from gradewell.workspace.runs.scoring import grade_stored
from gradewell.workspace.shell import quoted

MOST_TRIALS_IN_A_REQUEST = 5000


@dataclass(frozen=True, slots=True)
class RegradingStep:
    """What a person runs to grade an experiment against its corrected references."""

    text: str
    is_python: bool
    """True if an evaluator can be named only in the script that ran it. Else it is a command."""


def corrections_of(store: Store, results: Results) -> dict[int, int]:
    """By revision, the current revision of each example whose reference has been corrected."""
    record = results.experiment
    return corrected_revisions(store, record.dataset_pk, record.dataset_version, results.plan[0])


def corrected_reference(experiment: StoredExperiment, example: Example) -> Fields | None:
    """The reference that one of its examples has now, if it has been corrected."""
    store, record = experiment.store, experiment.record
    found = corrected_revisions(
        store, record.dataset_pk, record.dataset_version, [example.revision]
    )
    return next((each.outputs for each in read_examples(store, found.values())), None)


def newest_dataset(experiment: StoredExperiment) -> Dataset:
    store, pk = experiment.store, experiment.record.dataset_pk
    number = newest_number(store, pk)
    with store.read() as connection:
        return Dataset(store, read_version(connection, pk, number))


def undone_by(experiment: StoredExperiment, examples: Iterable[Example]) -> int:
    """How many corrected references these examples would turn back."""
    corrected = corrections_of(experiment.store, experiment.results())
    old = set(read_contents(experiment.store, list(corrected)))
    return len(old.intersection(map(content_hash, examples))) if old else 0


def graders_of(results: Results) -> dict[str, Grader]:
    """By evaluator, which may give several scores."""
    return {column.grader.evaluator: column.grader for column in results.columns.values()}


def regrading_step(experiment: StoredExperiment, results: Results) -> RegradingStep:
    """It names each evaluator that `score` would not find by itself. It loads none of them."""
    manifest = read_manifest(experiment)
    unknown = [
        grader
        for key, grader in graders_of(results).items()
        if not (manifest and key in manifest.evaluators) and not restored_evaluator(grader)
    ]
    name = experiment.name
    if in_code := [each.evaluator for each in unknown if _is_only_in_code(each, results)]:
        others = [repr(_with_judge(each)) for each in unknown if each.evaluator not in in_code]
        names = ", ".join([*in_code, *(each for each in others if each != "None")])
        return RegradingStep(f"gw.score({name!r}, [{names}], corrected=True)", True)
    words = ["gradewell", "score", name, "--corrected"]
    words += [x for each in unknown if (text := _with_judge(each)) for x in ("-e", text)]
    if judges := [each.judge for each in unknown if each.judge and not _is_built_in(each)]:
        words += ["--judge", judges[0]]
    return RegradingStep(" ".join(map(quoted, words)), False)


def evaluators_for_server(results: Results) -> list[Evaluator] | None:
    """Its evaluators, if a request may run them all: none loads users' code or calls a URL."""
    restored = [restored_evaluator(each) for each in graders_of(results).values()]
    found = [each for each in restored if each is not None]
    if not found or len(found) < len(restored) or results.status.size > MOST_TRIALS_IN_A_REQUEST:
        return None
    if any(each.judged for each in found):
        from gradewell.models.embedded import embedded_judge

        return found if embedded_judge().is_downloaded else None
    return found


def regrade_on_server(original: StoredExperiment) -> StoredExperiment:
    """Grade a copy against the corrected references. No manifest or stored setting has a say."""
    results = original.results()
    if original.record.state == "running":
        raise still_running(original.record)
    if not corrections_of(original.store, results):
        raise BadInput(_("No reference of this experiment has been corrected."))
    if (evaluators := evaluators_for_server(results)) is None:
        step = regrading_step(original, results).text
        raise BadInput(_("The server can't grade this experiment. Run `%(step)s`.", step=step))

    async def grade() -> StoredExperiment:
        run = Run(evaluators, RunOptions(), progress=False)
        async with run.opened(original.store):
            copy = copy_experiment(original, newest_dataset(original), None, keeps_scores=True)[0]
            try:
                await grade_stored(run, copy, keeps_scores=True)
            except BadInput:
                delete_experiment(copy)
                raise
        return copy

    with in_language(ENGLISH):  # what is stored is the same for every reader
        return wait_for(grade())


def _is_built_in(grader: Grader) -> bool:
    return (grader.call or "").partition("(")[0] in BUILT_IN


def _is_only_in_code(grader: Grader, results: Results) -> bool:
    """A script ran it, and no text names it. Scores from a file or a client have no evaluator."""
    return _with_judge(grader) is None and results.experiment.origin in ("run", "improve")


def _with_judge(grader: Grader) -> str | None:
    call, judge = grader.call, grader.judge
    if not call or HIDDEN in call or "function:" in (judge or ""):
        return None
    if not (judge and _is_built_in(grader)):
        return call
    return f"{call[:-1]}, judge={judge!r})" if call.endswith(")") else f"{call}(judge={judge!r})"
