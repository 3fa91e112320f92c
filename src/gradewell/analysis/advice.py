"""Messages about missing or unsure results, shared by summaries, comparisons and gates."""

import shlex

from gradewell.records.translation import N_, _

RESUME = "Run `gradewell resume` to finish it."
STRONGER_JUDGE = N_("Grade again with a stronger judge: `--judge embedded,local`, or a larger LLM.")


def how_to_settle(experiment: str, separator: str = " ") -> str:
    name = shlex.quote(experiment)
    return _(
        "To see why: `gradewell show %(name)s --unsure`.%(separator)sIf a judge gave "
        "them, use a stronger one: `gradewell score %(name)s --judge "
        "embedded,local`, or a larger LLM.",
        name=name,
        separator=separator,
    )
