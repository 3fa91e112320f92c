"""Grades the state in which an agent left its environment."""

from gradewell.evaluators.building import PASS_FAIL, factory, quoted
from gradewell.evaluators.deterministic.expected_state import read_outcome
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import NoVerdict
from gradewell.records.example import Example
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.secrets import HIDDEN
from gradewell.records.state import ABSENT, StateChange, reference_hash, state_references
from gradewell.records.state_differences import Difference, differences
from gradewell.records.values import Fields, as_text, dumps
from gradewell.tracing.snapshots import SHORT_TEXT, cut

_IN_COMMENT = 5
_IN_DETAILS = 100


@factory
def final_state(
    *, ignore: str | list[str] | None = None, ordered: bool = False, key: str = "final_state"
) -> Evaluator:
    """Passes if the environment ends in the expected state, and nothing else in it has changed.

    The example gives `expected_actions`, `expected_state` or `expected_changes`. `ignore` names
    fields, as in `updated_at` or `orders.*.note`. Items that were appended to a list may come in
    any order, unless `ordered` is set.
    """
    ignored = sorted([ignore] if isinstance(ignore, str) else ignore or ())

    def grade(example: Example, state_change: StateChange) -> Score:
        if not state_references(example.outputs):
            return NOT_APPLICABLE
        if state_change.reference != reference_hash(example.outputs):
            state_change = _with_reference(state_change, example.outputs)
        if problem := state_change.unreadable or state_change.expected_error:
            return Score(error=problem)
        if not (found := differences(state_change, ignored, ordered=ordered)):
            return Score(value=True)
        sentences = [_sentence(each) for each in found[:_IN_COMMENT]]
        if len(found) > _IN_COMMENT:
            sentences.append(f"And {len(found) - _IN_COMMENT:,} more.")
        details = {"differences": list(map(_details, found[:_IN_DETAILS])), "count": len(found)}
        return Score(value=False, comment=" ".join(sentences), details=details)

    return Evaluator(key, grade, PASS_FAIL, {"ignore": ignored}, quick=True, whole=True)


def _with_reference(change: StateChange, reference_outputs: Fields) -> StateChange:
    """The change against a reference that was corrected after the trial ran."""
    outcome = read_outcome(reference_outputs)
    is_known = change.state is not None and HIDDEN not in dumps(change.state)
    if not (is_known and callable(outcome)):
        raise NoVerdict(
            "This trial ran with another expected state, and the new one can't be made without "
            "its environment. Run the target again."
        )
    start = change.start()
    return StateChange(start, change.state, outcome(start))


def _sentence(found: Difference) -> str:
    field = f"`{found.field}`" if found.path else "The state"
    before, after, expected = ("absent" if x is ABSENT else quoted(x) for x in found[1:])
    if found.kind != "unasked":
        return f"{field} is {'still ' * (found.kind == 'missed')}{after}; expected {expected}."
    if found.before is ABSENT:
        return f"{field} was added unasked: {after}."
    if found.after is ABSENT:
        return f"{field} was removed unasked."
    return f"{field} changed unasked, from {before} to {after}."


def _details(found: Difference) -> Fields:
    details: Fields = {"field": found.field, "path": list(found.path), "kind": found.kind}
    for name in ("before", "after", "expected"):
        if (value := getattr(found, name)) is not ABSENT:
            text = as_text(value)
            details[name] = value if len(text) <= SHORT_TEXT else cut(text, SHORT_TEXT, len(text))
    return details
