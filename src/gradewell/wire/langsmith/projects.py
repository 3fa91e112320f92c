"""Converts projects and experiments to and from LangSmith's shapes."""

import time

from gradewell.records.experiment import SdkOrigin
from gradewell.records.ids import new_id
from gradewell.records.project import ProjectRecord
from gradewell.records.secrets import without_secrets
from gradewell.records.values import Fields
from gradewell.wire.field_reader import FieldReader, dashed
from gradewell.wire.langsmith import TENANT
from gradewell.wire.shapes import as_dict
from gradewell.wire.times import iso

_RUNNER, _PYTHON_EVALUATE = "__ls_runner", "py_sdk_evaluate"
_TEST_RUNNERS = ("pytest", "vitest", "jest")


def project_in(given: FieldReader) -> ProjectRecord:
    started_at = given.time("start_time") or time.time()
    fields: Fields = changes_in(given) | {"name": given.name()}
    project = ProjectRecord(0, given.uuid("id") or new_id(), started_at=started_at, **fields)
    if given.uuid("reference_dataset_id"):
        project.origin = _origin(given, project.metadata.get(_RUNNER))
    return project


def changes_in(given: FieldReader) -> Fields:
    """The project's fields that a request sets. A null leaves its field unchanged."""
    changes: Fields = {name: given.text(name) for name in ("name", "description")}
    changes["ended_at"] = given.time("end_time")
    if (extra := given.object("extra")) is not None:
        changes["metadata"] = without_secrets(FieldReader(extra).object("metadata") or {})
        changes["extras"] = {name: value for name, value in extra.items() if name != "metadata"}
    return {name: value for name, value in changes.items() if value is not None}


def will_report_its_end(project: ProjectRecord) -> bool:
    """Whether the client will say when it ends. Scripts and JavaScript's test runners may not."""
    reports = project.origin == "sdk_evaluate" or project.metadata.get(_RUNNER) == "pytest"
    return reports and project.is_from_sdk and project.ended_at is None


def is_ended(changed: ProjectRecord) -> bool:
    """Whether a change ends the experiment. Only Python's `evaluate` sends one before the end."""
    return changed.ended_at is not None or changed.metadata.get(_RUNNER) != _PYTHON_EVALUATE


def git_in(metadata: Fields) -> Fields:
    """The git state. `evaluate` puts it under `git`, and the test runners at the top level."""
    git = as_dict(metadata.get("git")) or metadata
    if not isinstance(git.get("commit"), str):
        return {}
    return {
        "commit": git["commit"],
        "branch": str(git.get("branch")),
        "dirty": bool(git.get("dirty")),
    }


def project_out(project: ProjectRecord, dataset_id: str | None, version_at: float | None) -> Fields:
    metadata = project.metadata
    if version_at is not None and not project.is_from_sdk:
        # The SDK reads an experiment's examples as of this.
        metadata = metadata | {"dataset_version": iso(version_at)}
    return {
        "id": dashed(project.id),
        "tenant_id": TENANT,
        "name": project.name,
        "description": project.description or None,
        "start_time": iso(project.started_at),
        "end_time": iso(project.ended_at),
        "extra": project.extras | {"metadata": metadata},
        "reference_dataset_id": dashed(dataset_id),
    }


def _origin(given: FieldReader, runner: object) -> SdkOrigin:
    if runner in _TEST_RUNNERS:
        return "sdk_tests"
    # JavaScript's `evaluate` names no runner, but says how much it will run.
    has_plan = given.count("num_examples") or given.count("num_repetitions")
    return "sdk_evaluate" if runner == _PYTHON_EVALUATE or has_plan else "sdk_script"
