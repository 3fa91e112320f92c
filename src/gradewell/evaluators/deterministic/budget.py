"""The `budget` evaluator: limits on what a trial spent."""

from typing import Any

from gradewell.evaluators.building import PASS_FAIL, factory, not_asking
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import BadInput
from gradewell.records.score import Score
from gradewell.records.transcript import SHOW_USAGE, UNSEEN_CALLS, UNSEEN_TOKENS, Transcript
from gradewell.records.trial import Measures

_SHOWN = {"latency": "{:.4g} s", "tokens": "{:,}", "cost": "${:.4g}", "steps": "{:,}"}
_WHY_UNKNOWN = {
    "latency": "The latency is unknown: the trial was replayed, or was not timed.",
    "tokens": UNSEEN_TOKENS,
    "cost": f"The cost is unknown: no model call was seen, or one has no known price. {SHOW_USAGE}",
    "steps": f"The steps are unknown. {UNSEEN_CALLS}",
}


@factory
def budget(
    *,
    latency: float | None = None,
    tokens: int | None = None,
    cost: float | None = None,
    steps: int | None = None,
    key: str = "budget",
) -> Evaluator:
    """Passes if the trial is within every limit.

    The units are seconds, tokens, US dollars, and model calls plus tool calls. If a value is
    unknown, the trial is ungraded, unless it is already over another limit.
    """
    options = {"latency": latency, "tokens": tokens, "cost": cost, "steps": steps}
    limits = {name: limit for name, limit in options.items() if limit is not None}
    if not limits or min(limits.values()) < 0:
        raise BadInput(
            "`budget` needs a limit of 0 or more: latency= (seconds), tokens=, cost= (US dollars) "
            "or steps=, as in budget(latency=5)."
        )

    def grade(run: Any, transcript: Transcript | None = None) -> Score:
        spent = {name: getattr(run.measures.seen, name) for name in limits}
        # Round first: in floating point, 0.1 + 0.2 is more than 0.3.
        if over := [name for name in limits if round(spent[name] or 0, 12) > limits[name]]:
            comment = "; ".join(_excess(name, spent[name], limits[name]) for name in over)
            return Score(value=False, comment=f"Over budget: {comment}.", details=spent)
        if unknown := [
            name for name in limits if not _is_known(name, run.measures.seen, transcript)
        ]:
            return Score(error=" ".join(_WHY_UNKNOWN[name] for name in unknown))
        return Score(value=True, details=spent)

    function = grade if limits.keys() & {"tokens", "steps"} else not_asking(grade, "transcript")
    return Evaluator(key, function, PASS_FAIL, quick=True, whole=True)


def _excess(name: str, spent: float, limit: float) -> str:
    return f"{name} {_SHOWN[name].format(spent)}, limit {_SHOWN[name].format(limit)}"


def _is_known(name: str, measures: Measures, transcript: Transcript | None) -> bool:
    if name == "latency":
        return measures.latency is not None
    if name == "cost" or transcript is None:
        return measures.cost is not None and not measures.unpriced_calls
    if name == "tokens":
        return measures.tokens > 0 and not transcript.lacks_usage
    return transcript.observed or measures.tool_calls > 0
