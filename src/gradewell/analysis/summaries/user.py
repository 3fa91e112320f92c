"""What a run's simulated user spent."""

import numpy as np

from gradewell.analysis.results import Results
from gradewell.records.span import Usage


def user_usage(results: Results) -> Usage | None:
    """The total of all trials, including missing ones. Replayed calls add no cost."""
    names = ("user_input_tokens", "user_output_tokens", "user_cost", "user_unpriced_calls")
    read, written, cost, unpriced = totals = [total_of(results, name) for name in names]
    paid = round(cost - total_of(results, "user_saved_cost"), 12)
    return Usage(int(read), int(written), cost=None if unpriced else paid) if any(totals) else None


def total_of(results: Results, measure: str) -> float:
    return float(np.nansum(results.measures.get(measure, 0.0)))
