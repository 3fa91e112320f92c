"""The process in which the playground loads a target: to describe it, or to run one try."""

import os
import signal
import sys
import traceback
from array import array
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from gradewell.api.evaluate import evaluate
from gradewell.api.experiment import Experiment
from gradewell.engine.budget import HAS_SPENT
from gradewell.engine.file_reads import version_of
from gradewell.engine.targets import as_target
from gradewell.improve.slot import Slot
from gradewell.playground.baselines import COMPARED_WITH, rows_of
from gradewell.playground.jobs import JUDGE_VARIABLE, ORDER, Job
from gradewell.playground.order import Order
from gradewell.playground.parameters import declared_by
from gradewell.records.audience import speak_to, worded
from gradewell.records.author import authored_by
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.records.exiting import exit_soon
from gradewell.records.prompt import PromptVersion, run_prompts_in
from gradewell.records.secrets import redact
from gradewell.records.values import Fields
from gradewell.store.database import Store, open_store
from gradewell.store.location import project_folder
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.provenance import Provenance
from gradewell.workspace.experiments.resume_manifest import (
    ResumeManifest,
    new_manifest,
    save_manifest,
)
from gradewell.workspace.prompts.prompt import Prompt
from gradewell.workspace.prompts.usage import scope_for, version_used
from gradewell.workspace.views.overview import Overview


def _describe(job: Job, manifest: ResumeManifest) -> None:
    target = as_target(manifest.load_target({}), node=manifest.node, parameters=manifest.parameters)
    files = {name: each.hash for name, each in target.files.new_versions().items() if each}
    declared = declared_by(target)
    job.report(
        parameters=[each for each in declared.values() if each],
        withheld=[name for name, each in declared.items() if each is None],
        files=files,
        root=str(project_folder()),
    )


def _try(job: Job, manifest: ResumeManifest, order: Order, given: Fields) -> None:
    store, change = open_store(create=False), order.change
    target, draft = manifest.load_target({}), change.draft
    manifest.parameters |= change.parameters
    baseline = Experiment.load(order.baseline, store=store) if order.baseline else None
    prompts = _prompts(order, baseline)
    slot, text = None, draft.texts[0] if draft else ""

    def on_start(experiment: Experiment) -> None:
        if slot is not None:  # so that a comparison has its diff, and a resume refuses the file
            version = version_of(slot.file_of(text))
            Provenance(store, experiment.record).note({change.prompt_name: version})
        save_manifest(experiment, replace(manifest, folder=new_manifest(experiment).folder))
        job.report(experiment=experiment.id)

    with ExitStack() as stack:
        if draft and change.is_of_a_file:
            path = project_folder() / change.prompt_name
            slot = Slot(target, path, None, manifest.parameters, manifest.node, store)
            stack.enter_context(slot.holding(text))
        # The target comes first: an evaluator's module may import it, and fill in its prompt.
        with scope_for(prompts).preparing():
            as_target(target, node=manifest.node, parameters=manifest.parameters)
        judge = os.environ.get(JUDGE_VARIABLE) or None
        if given["evaluators"]:
            manifest.evaluators = {}
            manifest.set_evaluators(given["evaluators"], judge)
        elif judge:
            manifest.evaluators = {k: (v[0], redact(judge)) for k, v in manifest.evaluators.items()}
        options: Fields = order.limits | manifest.options
        experiment = evaluate(
            target,
            _examples(store, order, baseline),
            manifest.load_evaluators(judge),
            manifest.summary_evaluators,
            {"author": order.author} | ({COMPARED_WITH: baseline.name} if baseline else {}),
            experiment_prefix="try" if baseline else None,
            node=manifest.node,
            parameters=manifest.parameters,
            prompt=prompts,
            replay=baseline,
            max_cost=order.max_cost,
            progress=False,
            on_start=on_start,
            **options,
        )
    reason = experiment.stop_reason or ""
    job.report(stop_reason=worded(reason), reached_cap=reason.startswith(HAS_SPENT))
    if slot and not reason and not slot.was_read(text, experiment.record):
        raise BadInput(
            f"The agent never read {change.prompt_name} for these examples, so this try says "
            "nothing of your text."
        )


def _prompts(order: Order, baseline: Experiment | None) -> list[Prompt]:
    """The versions that the baseline was given, and the person's draft."""
    earlier = run_prompts_in(baseline.record.settings) if baseline else []
    versions = {each.name: version_used(each) for each in earlier if each.chosen}
    if (draft := order.change.draft) and not order.change.is_of_a_file:
        name = order.change.prompt_name
        versions[name] = PromptVersion.draft(name, draft)
    return [Prompt(*each) for each in versions.items()]


def _examples(store: Store, order: Order, baseline: Experiment | None) -> Dataset:
    if baseline is None:
        return Dataset.load(order.dataset or "", store=store)
    record, overview = baseline.record, Overview.of(baseline)
    version = Dataset.load(f"{record.dataset}@{record.dataset_version}", store=store).record
    revisions = overview.revisions[rows_of(overview, order.selection)]
    return Dataset(store, version, array("q", revisions.tolist()))


def main(job: Job) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # finished trials are then stored
    speak_to("pages")
    given = job.read(ORDER)
    manifest = ResumeManifest(**given["manifest"])
    try:
        os.chdir(manifest.folder)
        if "try" in given:
            with authored_by((order := Order.from_dict(given["try"])).author):
                _try(job, manifest, order, given)
        else:
            _describe(job, manifest)
        job.report(done=True)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        cause = error.__cause__ if isinstance(error, GradewellError) else error
        if cause is not None:
            sys.stderr.write(redact("".join(traceback.format_exception(cause))))
        job.report(problem=describe(error))


if __name__ == "__main__":
    main(Job(Path(sys.argv[1])))
    exit_soon(0)
