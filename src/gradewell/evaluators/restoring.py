"""Makes a built-in evaluator again from its stored grader, where that is safe.

Others may write to a shared store. So what is restored loads no code, reads no file or variable
that the store names, and asks no LLM.
"""

from dataclasses import replace

from gradewell.evaluators import BUILT_IN
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.literals import read_arguments
from gradewell.models.judges import EMBEDDED
from gradewell.records.errors import BadInput
from gradewell.records.score import Grader
from gradewell.records.secrets import HIDDEN

_SELF_CONTAINED = frozenset(
    {
        *("exact_match", "contains", "matches", "similarity", "classification", "json_schema"),
        *("retrieval", "tool_calls", "final_state", "budget", "assertions"),
        *("correctness", "groundedness", "relevance"),
    }
)


def restored_evaluator(grader: Grader) -> Evaluator | None:
    name, bracket, rest = (grader.call or "").partition("(")
    if name not in _SELF_CONTAINED or grader.judge not in (None, EMBEDDED) or HIDDEN in rest:
        return None
    try:
        values, options = read_arguments(bracket + rest) if bracket else ([], {})
        # A schema that is text may name a file.
        if values or "judge" in options or not isinstance(options.get("schema"), dict | None):
            return None
        made = BUILT_IN[name](**options)
    except (ValueError, BadInput):
        return None
    if made.key != grader.evaluator or (made.judged and made.needs_llm):
        return None
    return replace(made, judge=EMBEDDED) if made.judged else made
