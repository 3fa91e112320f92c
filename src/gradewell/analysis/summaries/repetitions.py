"""How reliably an example passes when it is tried several times."""

import numpy as np

from gradewell.analysis.outcomes import Outcomes, Rows


def pass_rates(outcomes: Outcomes) -> tuple[list[float], list[float]]:
    """pass^k and pass@k for k = 1, 2, ...: the chance that all, or any, of k trials pass.

    For one example, it is the fraction of the k-subsets of its graded trials in which that is true.
    The result is the mean over the examples with at least k graded trials.
    """
    graded = (~np.isnan(outcomes.values)).sum(axis=1)
    width = outcomes.values.shape[1] + 1
    kinds, examples = np.unique(graded * width + outcomes.failing().sum(axis=1), return_counts=True)
    tries, fails = np.divmod(kinds, width)
    all_pass, all_fail = np.ones(len(kinds)), np.ones(len(kinds))
    pass_all, pass_any = [], []
    for drawn in range(int(tries.max(initial=0))):
        left = np.maximum(tries - drawn, 1)
        all_pass *= np.maximum(tries - fails - drawn, 0) / left
        all_fail *= np.maximum(fails - drawn, 0) / left
        weights = examples * (tries > drawn)
        pass_all.append(float(np.average(all_pass, weights=weights)))
        pass_any.append(float(np.average(1 - all_fail, weights=weights)))
    return pass_all, pass_any


def flaky_rows(outcomes: Outcomes) -> Rows:
    """The examples that both passed and failed."""
    return np.flatnonzero((outcomes.values == 0).any(axis=1) & (outcomes.values == 1).any(axis=1))
