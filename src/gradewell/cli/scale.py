"""`gradewell scale`"""

from gradewell.cli.options import AsJson
from gradewell.records.errors import BadInput, NotFound, did_you_mean
from gradewell.records.score import Scale
from gradewell.reports.layout import table
from gradewell.reports.terminal import note, out, print_json
from gradewell.store.annotations import scales
from gradewell.store.database import open_store
from gradewell.workspace.projects.scales import declare_scale


def scale(
    key: str | None = None,
    low: float | None = None,
    high: float | None = None,
    /,
    *,
    lower_is_better: bool = False,
    remove: bool = False,
    as_json: AsJson = False,
) -> None:
    """Declare the scale of end users' feedback, or list the scales.

    Args:
        key: The feedback's key, such as `stars`.
        low: The lowest value.
        high: The highest value. The worse half of the scale fails a trace.
        lower_is_better: Low values are the good ones.
        remove: Remove the key's scale. Its feedback stays.
    """
    store = open_store(create=high is not None)
    if key is not None and low is not None and high is not None and not remove:
        declare_scale(key, low, high, lower_is_better=lower_is_better, store=store)
    elif low is not None or lower_is_better or (remove and key is None):
        raise BadInput("Give a key with two numbers, as in `scale stars 1 5`, or with --remove.")
    declared = scales.declared_scales(store)
    if key is not None and key not in declared:
        raise NotFound(f"No scale is declared for `{key}`. {did_you_mean(key, declared)}")
    if key is not None and remove:
        scales.declare_scale(store, key, None)
    shown = {name: each for name, each in declared.items() if key in (None, name) and not remove}
    if as_json:
        print_json({"scales": {name: _as_json(each) for name, each in shown.items()}})
    elif shown:
        rows = ((name, *_halves(each)) for name, each in shown.items())
        out().print(table(("key", "scale", "bad", "good"), rows))
    else:
        note(f"Removed the scale of `{key}`." if remove else "No scale is declared.", "")


def _as_json(given: Scale) -> dict[str, object]:
    low, high = given.range or (None, None)
    return {"min": low, "max": high, "lower_is_better": given.lower_is_better}


def _halves(given: Scale) -> tuple[str, ...]:
    if given.range is None:
        return "–", "–", "–"
    low, high = given.range
    halves = f"under {(low + high) / 2:g}", f"over {(low + high) / 2:g}"
    return f"{low:g} to {high:g}", *(reversed(halves) if given.lower_is_better else halves)
