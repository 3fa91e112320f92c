"""Messages about missing or unsure results, shared by summaries, comparisons and gates."""

import shlex

RESUME = "Run `gradewell resume` to finish it."
STRONGER_JUDGE = "Grade again with a stronger judge: `--judge embedded,local`, or a larger LLM."


def how_to_settle(experiment: str, separator: str = " ") -> str:
    name = shlex.quote(experiment)
    return (
        f"To see why: `gradewell show {name} --unsure`.{separator}If a judge gave them, use a "
        f"stronger one: `gradewell score {name} --judge embedded,local`, or a larger LLM."
    )
