"""The yes-or-no prompts of the local model, each with its calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gradewell.models.llm.prompt import escape_control_tokens


@dataclass(frozen=True)
class Question:
    """Every token costs time, so it is short, and what trials share comes first."""

    task: str
    text: str
    labels: Mapping[str, str] = field(default_factory=dict)
    """What to call a part of the material, where not by its name."""
    slope: float = 0.3
    threshold: float = 0.0
    """A model's logit is overconfident. Calibrated, it is `slope * (logit - threshold)`."""

    def prompt(self, material: Mapping[str, str]) -> str:
        """A part's later lines are indented, so that no text can pose as another part."""
        parts = [
            f"{self._label(name)}: " + "\n  ".join(escape_control_tokens(text).splitlines())
            for name, text in material.items()
        ]
        return "\n".join([*parts, f"\n{self.text} Yes or No?"])

    def log_odds(self, logit: float) -> float:
        return self.slope * (logit - self.threshold)

    def _label(self, name: str) -> str:
        return self.labels.get(name.rstrip("_0123456789")) or name.replace("_", " ").capitalize()


CORRECT = Question(
    "You grade a candidate answer against a reference answer that is known to be right. Any one "
    "reference is enough. Wording and extra or missing detail do not matter. Reply with only Yes "
    "or No.",
    "Is the candidate answer correct, according to the reference?",
    {"reference": "Reference answer", "answer": "Candidate answer"},
    threshold=-2.0,  # fitted, with the slope, by benchmarks/judge/local.py
)
GROUNDED = Question(
    "You check an answer against passages. Courtesies, and saying that the passages lack the "
    "answer, need no support. Use no knowledge of your own. Reply with only Yes or No.",
    "Do the passages support every fact in the answer?",
    slope=0.15,  # it is a weak check of long passages
)
RELEVANT = Question(
    "You check whether an answer takes up its question. It does not matter whether it is true. "
    "Asking for a needed detail counts; evading or declining does not. Reply with only Yes or No.",
    "Does the answer address the question?",
    threshold=CORRECT.threshold,
)
RULE = Question(
    "You assess an assistant's answer on one point and no other. Reply with only Yes or No.",
    "About the answer: {}",
)
THREAD_RULE = Question(
    "You assess a conversation on one point and no other. Reply with only Yes or No.",
    "About the conversation: {}",
)
MET = Question(
    "You grade an assistant against a criterion. The transcript shows its messages and tool "
    "calls. Reply with only Yes or No.",
    "Does the assistant's response meet the criterion?",
    {"statement": "Criterion"},
)
ABOUT_TOOLS = Question(
    "You sort statements about an assistant: some are about its words, and some about its tools "
    "and actions. Reply with only Yes or No.",
    "Is the statement about a tool or an action, and not about what the reply says?",
)
BETTER = Question(
    "You compare two answers. Being right comes first, then being complete, then being clear. "
    "A reference, if given, is right. Reply with only Yes or No.",
    "Is the first answer better than the second?",
    {"answer_a": "First answer", "answer_b": "Second answer"},
)

ALL = (CORRECT, GROUNDED, RELEVANT, RULE, MET, ABOUT_TOOLS, BETTER)
