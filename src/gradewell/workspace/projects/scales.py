"""Declares what the numbers of a feedback key mean."""

import math

from gradewell.records.errors import BadInput
from gradewell.records.score import Scale
from gradewell.store.annotations import scales
from gradewell.store.database import Store, open_store


def declare_scale(
    key: str, low: float, high: float, *, lower_is_better: bool = False, store: Store | None = None
) -> Scale:
    """Declare the scale of end users' feedback under a key, in all projects.

    A value in the worse half then fails its trace. It also applies to feedback that is stored.
    """
    if not key.strip():
        raise BadInput("Name the feedback's key, such as `stars`.")
    if not (
        all(isinstance(x, int | float) and math.isfinite(x) for x in (low, high)) and low < high
    ):
        raise BadInput(
            f"A scale goes from a lower number to a higher one, as in 1 5, not {low} to {high}."
        )
    scale = Scale(None, (low, high), lower_is_better)
    scales.declare_scale(store or open_store(), key, scale)
    return scale
