"""Tries the additions one on top of another, and keeps each that does no harm.

Each step depends only on stored trials, so a resumed search takes the same steps for free.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import find_question
from gradewell.evaluators.wording import folded
from gradewell.improve.additions import template
from gradewell.improve.additions.answer_form import classes_in, describe_form
from gradewell.improve.additions.phrases import Phrases
from gradewell.improve.additions.references import References
from gradewell.improve.additions.rules import rules_for
from gradewell.improve.additions.worked_examples import showable, worked_examples
from gradewell.improve.budget import BudgetExhausted
from gradewell.improve.drafts import FULL_MARKS, NO_BUDGET, Drafts
from gradewell.improve.writer import CASES_A_ROUND, PromptWriter
from gradewell.records.example import Example
from gradewell.records.trial import Status, Trial
from gradewell.records.values import as_text, dumps

_MOST_TO_READ = 1_000
_MOST_TO_RUN = 20
"""Of the learning examples."""
_PASS = 0.8
"""A trial below this value of the objective counts as a failure."""


@dataclass(frozen=True, slots=True)
class Additions:
    form: str = ""
    rules: tuple[str, ...] = ()
    examples: str = ""

    def names(self) -> list[str]:
        return [each.name for each in fields(self) if getattr(self, each.name)]


class AdditionSearch:
    def __init__(
        self,
        drafts: Drafts,
        evaluators: Sequence[Evaluator],
        writer: PromptWriter | None,
        *,
        may_quote: bool,
    ) -> None:
        self._writer = writer
        self._drafts, self._own, self._parts = drafts, drafts.slot.text, drafts.parts
        self._references = References.graded_by(evaluators, drafts.objective.keys)
        words = template.without_slots(self._own).strip()
        self._say = Phrases.like(words or find_question(self._parts.learn[0].inputs, None))
        self._escapes = template.escapes_for(self._own)
        if drafts.slot.stored:
            self._escapes.insert(0, drafts.slot.stored.escape)
        others = [*self._parts.rank, *self._parts.held_out]
        self._showable = showable(self._parts.learn[:_MOST_TO_READ], others) if may_quote else []
        self._scores = {Additions(): drafts.candidates[0].score or 0.0}
        self._prompts = {Additions(): self._own}
        self._kept = Additions()
        self._seen = list(self._parts.rank)
        """The examples that the kept prompt has run on."""
        self._learnt: dict[str, Trial | None] = {}

    def run(self) -> str:
        """Returns why it ended."""
        drafts = self._drafts
        steps = self._steps()
        try:
            while not drafts.has_full_marks and (additions := next(steps, None)) is not None:
                if additions in self._prompts:
                    continue
                is_new = not drafts.runner.has_run(self._prompt(additions))
                if is_new and not self._has_room(2 * len(self._parts.rank)):
                    self._try(self._completed(additions))  # the last draft that fits
                    raise BudgetExhausted
                self._try(additions)
        except BudgetExhausted:
            drafts.report()
            return FULL_MARKS if drafts.has_full_marks else NO_BUDGET
        if drafts.has_full_marks:
            return FULL_MARKS
        if len(self._prompts) == 1:
            return "the references and the failures suggest nothing to add"
        return "every addition was tried"

    def best(self) -> tuple[str, str]:
        """The best prompt without its worked examples, and their text as the prompt holds it."""
        best = self._drafts.best().prompt
        additions = next(each for each, prompt in self._prompts.items() if prompt == best)
        return self._prompt(replace(additions, examples="")), self._escapes[0](additions.examples)

    def _steps(self) -> Iterator[Additions]:
        """The cheapest first: the form and the first rules need no further trials."""
        forms = self._forms()
        for form in forms:
            yield replace(self._kept, form=form)
        self._references = forms.get(self._kept.form, self._references)
        yield replace(self._kept, rules=(rules := self._rules()))
        self._learn()
        if later := tuple(each for each in self._rules(rules) if each not in rules):
            yield replace(self._kept, rules=(*self._kept.rules, *later))
        yield replace(self._kept, examples=(examples := self._examples()))
        # What did harm alone may help with the rest, and what was kept at a tie may hold it back.
        form = self._kept.form or next(iter(forms), "")
        yield Additions(form, (*rules, *later), examples)
        for alone in (Additions(examples=examples), Additions(rules=(*rules, *later))):
            if self._drafts.best().prompt == self._own and self._writer is None:
                yield alone

    def _completed(self, additions: Additions) -> Additions:
        """With the additions of the later steps too."""
        has_tried_rules = any(each.rules for each in self._prompts)
        rules = additions.rules or (() if has_tried_rules else self._rules())
        return replace(additions, rules=rules, examples=additions.examples or self._examples())

    def _forms(self) -> dict[str, References]:
        """A list of texts may be one answer or a choice of answers, so there may be two forms."""
        examples, references = (
            [*self._parts.learn[:_MOST_TO_READ], *self._parts.rank],
            self._references,
        )
        if self._keeps_to_classes(examples):
            return {}
        readings = [references]
        whole = replace(references, whole_lists=True)
        if any(isinstance(found := whole.answer(e), list) and found[1:] for e in examples):
            readings.append(whole)
        forms: dict[str, References] = {}
        for reading in readings:
            forms.setdefault(describe_form(examples, reading, self._say), reading)
        return {form: reading for form, reading in forms.items() if self._is_new(form)}

    def _keeps_to_classes(self, examples: list[Example]) -> bool:
        """Whether the form is only a list of classes, and the agent always answers with one."""
        references = self._references
        answers = [as_text(references.answer(each)) for each in examples]
        form = partial(folded, ignore_case=references.are_classes)
        classes = set(map(form, classes_in(answers, declared=references.are_classes)))
        given = {form(as_text(references.given(trial))) for trial in self._trials()}
        return given <= classes and not any(map(references.calls, examples))

    def _rules(self, earlier: Sequence[str] = ()) -> tuple[str, ...]:
        trials = [trial for trial in self._trials() if trial.status is not Status.MISSING]
        failed = [not self._passes(trial) for trial in trials]
        found = rules_for(trials, failed, self._say, "\n".join([self._own, *earlier]))
        return tuple(filter(self._is_new, found))

    def _learn(self) -> None:
        """Run the kept prompt on learning examples, if a draft still fits after that."""
        drafts, prompt = self._drafts, self._prompts[self._kept]
        examples = (self._showable or self._parts.learn)[:_MOST_TO_RUN]
        trials_left = drafts.runner.trials_left(prompt, examples)
        if not trials_left or self._has_room(trials_left + len(self._parts.rank)):
            trials = drafts.run(prompt, examples)
            self._seen += examples
            self._learnt = {t.example_id: t if self._passes(t) else None for t in trials}

    def _examples(self) -> str:
        # Code that fills in a template by replacing text has no escape for a placeholder.
        avoid = [f"{{{name}}}" for name in template.placeholders(self._own)]
        text = worked_examples(self._showable, self._learnt, self._references, self._say, avoid)
        return text if self._is_new(text) else ""

    def _require(self, trials: int) -> None:
        """The budget must still hold one draft of the writer's."""
        if self._writer is None:
            self._drafts.require(trials)
        else:
            one_draft = 2 * CASES_A_ROUND + len(self._parts.rank)
            self._drafts.require(trials + one_draft, self._writer.first_cost(self._own))

    def _has_room(self, trials: int) -> bool:
        try:
            self._require(trials)
        except BudgetExhausted:
            return False
        return True

    def _is_new(self, text: str) -> bool:
        """False for what an earlier search has added already."""
        return bool(text) and self._escapes[0](text) not in self._own

    def _trials(self) -> list[Trial]:
        return self._drafts.runner.trials(self._prompts[self._kept], self._seen)

    def _passes(self, trial: Trial) -> bool:
        return self._drafts.objective.value(trial) >= _PASS

    def _text(self, additions: Additions) -> str:
        rules = [self._say("rules"), *(f"- {rule}" for rule in additions.rules)]
        parts = (additions.form, "\n".join(rules) * bool(additions.rules), additions.examples)
        return "\n\n".join(filter(None, parts))

    def _prompt(self, additions: Additions) -> str:
        return template.inserted(self._own, self._escapes[0](self._text(additions)))

    def _try(self, additions: Additions) -> None:
        drafts, rank = self._drafts, self._parts.rank
        if additions in self._prompts:
            return
        if not drafts.runner.has_run(self._prompt(additions)):
            self._require(len(rank))
        self._choose_escape(additions)
        prompt = self._prompts[additions] = self._prompt(additions)
        candidate = drafts.add(prompt, additions.names())
        if problem := drafts.loading_problem(prompt):
            candidate.file, candidate.rejected = None, problem
        elif self._may_keep_up(prompt, rank[: (len(rank) + 1) // 2]):
            drafts.run(prompt, rank)
        drafts.report()
        if candidate.score is not None and candidate.score >= self._scores[self._kept]:
            self._kept, self._seen = additions, list(rank)
            self._scores[additions] = candidate.score

    def _may_keep_up(self, prompt: str, first: list[Example]) -> bool:
        """False if the first examples have lost so much that the rest can't make up for it."""
        objective = self._drafts.objective
        may_lose = (1 - self._scores[self._kept]) * len(self._parts.rank) + 1e-9
        if not objective.is_bounded or may_lose >= len(first):
            return True
        return sum(1 - objective.value(t) for t in self._drafts.run(prompt, first)) <= may_lose

    def _choose_escape(self, additions: Additions) -> None:
        """Where the escapes differ, use the first with which one trial gets the text unchanged."""
        text = self._text(additions)
        escapes = {escape(text): escape for escape in reversed(self._escapes)}
        if len(escapes) > 1:
            lines = [
                line for line in text.split("\n") if any(e(line) != line for e in self._escapes)
            ]
            for escape in [each for each in self._escapes if each in escapes.values()]:
                if self._arrives(template.inserted(self._own, escape(text)), lines):
                    self._escapes = [escape, *(e for e in self._escapes if e is not escape)]
                    return

    def _arrives(self, prompt: str, lines: list[str]) -> bool:
        drafts = self._drafts
        if drafts.loading_problem(prompt):
            return False
        own = drafts.runner.trials(self._own, self._parts.rank)
        first = [max(own, key=lambda trial: trial.status is Status.DONE).example]
        if drafts.runner.trials_left(prompt, first):
            self._require(1)
        drafts.runner.run(prompt, first)
        [trial] = drafts.runner.trials(prompt, first)
        sent = "".join(dumps(s.inputs) for s in trial.spans if s.kind == "llm" and s.inputs)
        if not sent:  # its model calls are not traced
            return trial.status is Status.DONE
        return all(dumps(line)[1:-1] in sent for line in lines)
