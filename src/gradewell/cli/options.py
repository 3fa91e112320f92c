"""Options that several commands share."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from gradewell.files.rows import Columns
from gradewell.records.errors import BadInput

if TYPE_CHECKING:
    from gradewell.workspace.insights.gates import Gate

GATES = Group("Gates", sort_key=3)

Data = Annotated[str, Parameter(help="A file of examples, or the name of a stored dataset.")]
TargetName = Annotated[str, Parameter(help="The agent: `file.py:name`, `module:name` or a URL.")]
Node = Annotated[str | None, Parameter(help="Test only this node of the graph.")]
MaxSteps = Annotated[int | None, Parameter(help="Stop the agent after this many steps.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print one JSON object on stdout.")]
ExperimentName = Annotated[str, Parameter(help="An experiment's name, id or tag, or `latest`.")]
Evaluators = Annotated[
    list[str] | None,
    Parameter(
        name=["--evaluator", "-e"],
        help='A built-in such as `correctness` or `tool_calls(mode="ordered")`, or your own as '
        "`file.py:name`. Can be repeated.",
    ),
]
Since = Annotated[
    str | None,
    Parameter(help="For a project: use traces since this date, or this age (7d, 24h)."),
]
Judge = Annotated[
    str | None,
    Parameter(
        help="`embedded`, `local`, `file.py:name` or `PROVIDER:MODEL` (openai, anthropic, google, "
        "azure, bedrock, vertex, ollama). Add options as `?name=value&header.NAME=value`. In "
        "`embedded,PROVIDER:MODEL` the LLM gets only the unsure cases. Default: "
        "GRADEWELL_JUDGE."
    ),
]
RetryTrials = Annotated[
    bool,
    Parameter(help="Retry a trial that a rate limit ended. Only for targets with no side effects."),
]
Replay = Annotated[
    str | None,
    Parameter(
        help="Answer each model call that has not changed from this experiment, or its .gradewell "
        "export."
    ),
]
Offline = Annotated[
    bool,
    Parameter(help="With --replay: make no model call. A trial that needs one is left missing."),
]
Headers = Annotated[
    list[str] | None,
    Parameter(
        name=["--header", "-H"],
        help="An HTTP header for a URL target, as `Name: value`. It can use environment "
        "variables: `${VARIABLE}`.",
    ),
]


@Parameter(name="*", group=Group("Limits", sort_key=1))
@dataclass(frozen=True)
class LimitOptions:
    max_concurrency: int | None = None
    """The maximum number of trials that run at once. Default: 4."""
    timeout: float | None = None
    """The time limit of one trial, in seconds. Default: 600."""
    max_cost: float | None = None
    """Start no new trial or model call after spending this many US dollars."""
    no_cache: bool = False
    """Do not use the judge's cached verdicts."""

    def keywords(self, **more: object) -> dict[str, Any]:
        """These options as keyword arguments of `evaluate` and `score`."""
        limits = asdict(self)
        return {"cache": not limits.pop("no_cache"), **limits, **more}


@Parameter(name="*", group=Group("Workers", sort_key=9))
@dataclass(frozen=True)
class WorkerOptions:
    workers: int | None = None
    """Call the target in this many processes."""
    cluster: str | None = None
    """Call the target on the workers of the Dask scheduler at this address."""


@Parameter(name="*", group=Group("Columns", sort_key=2))
@dataclass(frozen=True)
class ColumnOptions:
    input: list[str] | None = None
    """A column to pass to the target. Name a nested field by its path, as in `task.question`."""
    reference: list[str] | None = None
    """A column with the right answer."""
    output: list[str] | None = None
    """A column with the agent's answer."""
    label: list[str] | None = None
    """A column with human labels."""
    metadata: list[str] | None = None
    """A column with other information about the example."""
    sheet: str | None = None
    """The sheet to read from a workbook."""
    header_row: int | None = None
    """The row that names the columns, counted from 1; 0 if there is none."""
    encoding: str | None = None
    """A text file's encoding, such as cp949 or gb18030."""
    lists: Literal["alternatives", "whole"] | None = None
    """Whether a reference that is a list holds several right answers, or is one."""

    def columns(self) -> Columns:
        roles = self.input, self.reference, self.output, self.label, self.metadata
        input, reference, output, label, metadata = (tuple(names or ()) for names in roles)
        options = self.sheet, self.header_row, self.encoding, self.lists
        return Columns(input, reference, output, label, metadata, *options)


@Parameter(name="*", group=Group("Sample", sort_key=3))
@dataclass(frozen=True)
class SampleOptions:
    per: str | None = None
    """Take N examples for each value of a field, as in `source=2`."""
    limit: int | None = None
    """Take at most this many examples. `run` takes the first ones, unless --seed or --per is
    given."""
    split: list[str] | None = None
    """Take only the examples in this split."""
    seed: int | None = None
    """The random seed. The same seed gives the same sample."""


@Parameter(name="*", group=GATES)
@dataclass(frozen=True)
class GateOptions:
    min: list[str] | None = None
    """`KEY=X`: fail if the score's mean is below X. Can be repeated."""
    max: list[str] | None = None
    """`KEY=X`: fail if a score's mean, `latency`, `cost`, `tokens` or `errors` is above X."""
    against: str | None = None
    """Fail if worse than this baseline: an experiment, a tag or an exported file."""
    tolerance: float | None = None
    """The allowed drop from the baseline when it is not statistically significant. Default: 0.1."""
    max_broken: int | None = None
    """The allowed number of examples that pass in the baseline and fail now."""
    max_increase: list[str] | None = None
    """`cost=20%`: the allowed rise of `latency`, `cost`, `tokens` or `errors` from the baseline."""

    def gate(self, *, stop_early: bool = False) -> "Gate":
        from gradewell.workspace.insights.gates import Gate

        return Gate.from_texts(**asdict(self), stop_early=stop_early)


NO_GATES = GateOptions()
NO_SAMPLE = SampleOptions()
NO_LIMITS = LimitOptions()
NO_WORKERS = WorkerOptions()
NO_COLUMNS = ColumnOptions()


def refuse_for(what: str, given: Mapping[str, object]) -> None:
    """Raise `BadInput` if any of these options was given, because `what` does not use them."""
    if unfit := [name for name, value in given.items() if value]:
        raise BadInput(f"{what} takes no {unfit[0]}. Leave that out.")


def with_headers(target: str, lines: list[str] | None) -> object:
    """Return the target, as an `Endpoint` if --header was given."""
    from gradewell.engine.targets.endpoint import Endpoint, is_url

    if not lines:
        return target
    if not is_url(target):
        raise BadInput("--header is for a target that is a URL.")
    return Endpoint(target, parse_headers(lines))


def parse_headers(lines: list[str] | None) -> dict[str, str]:
    if any(":" not in line for line in lines or ()):
        raise BadInput("Write each --header as `Name: value`, in quotes.")
    pairs = (line.split(":", 1) for line in lines or ())
    return {name.strip(): value.strip() for name, value in pairs}
