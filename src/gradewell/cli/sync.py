"""`gradewell pull` and `push`"""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from gradewell.cli.options import AsJson, refuse_for
from gradewell.cli.output import print_json
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note
from gradewell.reports.wording import counted
from gradewell.store.database import open_store
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.sync.datasets import Copied, names_at, pull_dataset, push_dataset
from gradewell.workspace.sync.experiments import push_experiment, what_to_push
from gradewell.workspace.sync.remote import connect

Endpoint = Annotated[
    str | None,
    Parameter(help="The API's URL. Default: LANGSMITH_ENDPOINT. The key is LANGSMITH_API_KEY."),
]
Mirror = Annotated[bool, Parameter(help="Also remove the examples that the source does not have.")]


def pull(
    *datasets: str,
    everything: Annotated[bool, Parameter(name="--all", help="Pull every dataset.")] = False,
    endpoint: Endpoint = None,
    name: str | None = None,
    mirror: Mirror = False,
    as_json: AsJson = False,
) -> None:
    """Copy datasets from a gradewell or LangSmith server.

    Args:
        datasets: Their names on the server, as `NAME` or `NAME@TAG`.
        name: The dataset's name in the local store.
    """
    if everything == bool(datasets):
        raise BadInput("Name the datasets to pull, or give --all.")
    refuse_for("Pulling several datasets", {"--name": name and len(datasets) != 1})
    copies = []
    with connect(endpoint) as remote:
        for reference in datasets or names_at(remote):
            copies.append(pull_dataset(open_store(), remote, reference, name, mirror=mirror))
            note(f"Pulled `{copies[-1].name}` from {remote.address}: {_counts(copies[-1])}", "")
        if not copies:
            note(f"{remote.address} has no datasets.", "")
    if as_json:
        print_json({"datasets": copies})


def push(
    source: str,
    /,
    *,
    endpoint: Endpoint = None,
    name: str | None = None,
    dataset: str | None = None,
    mirror: Mirror = False,
    as_json: AsJson = False,
) -> None:
    """Send a dataset or an experiment to a gradewell or LangSmith server.

    Args:
        source: A dataset's name, `NAME@TAG` or `NAME@2`; or an experiment's name, id or tag.
        name: Its name on the server.
        dataset: For an experiment: its dataset's name on the server.
    """
    found = what_to_push(source)
    with connect(endpoint) as remote:
        if isinstance(found, Dataset):
            refuse_for("A dataset", {"--dataset": dataset})
            copy = push_dataset(remote, found, name, mirror=mirror)
            outcome, counts = asdict(copy), _counts(copy)
        else:
            refuse_for("An experiment", {"--mirror": mirror})
            pushed = push_experiment(remote, found, name, dataset)
            gained = f", which gained {counted(pushed.examples_added, 'example')}"
            counts = f"{counted(pushed.trials, 'trial')} on `{pushed.dataset}`"
            outcome, counts = asdict(pushed), f"{counts}{gained * bool(pushed.examples_added)}."
        note(f"Pushed `{outcome['name']}` to {remote.address}: {counts}", "")
    if as_json:
        print_json(outcome)


def _counts(copy: Copied) -> str:
    counts = {"added": copy.added, "changed": copy.changed, "removed": copy.removed}
    changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    extra = f" The copy has {copy.only_there:,} more, which --mirror would remove."
    size = counted(copy.examples, "example")
    return f"{size} ({changes or 'no change'}).{extra * bool(copy.only_there)}"
