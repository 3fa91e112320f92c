"""Chooses examples to show in a prompt, and writes them out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest

from gradewell.engine.conversations.turns import scenario_of, scripted_turns
from gradewell.evaluators.deterministic.calls.expected import Expectation
from gradewell.evaluators.wording import words
from gradewell.improve.additions.answer_form import classes_in
from gradewell.improve.additions.phrases import Phrases
from gradewell.improve.additions.references import References
from gradewell.records.example import Example
from gradewell.records.secrets import redact
from gradewell.records.trial import Trial
from gradewell.records.values import as_text, dumps, is_blank, storable
from gradewell.wire.media import media_in
from gradewell.wire.messages import messages_in
from gradewell.wire.transcript import transcript_of

_USUAL_COUNT = 4
_FOR_EACH_CLASS = 2
_MOST = 12
_MOST_CHARACTERS = 4_000
_LONGEST_EXAMPLE = 2_000


def showable(learn: Sequence[Example], others: Iterable[Example]) -> list[Example]:
    """The examples that a prompt may quote. None asks what one of the `others` asks."""
    asked = {tuple(words(_input_of(each))) for each in others}
    return [
        each
        for each in learn
        # A conversation or a file can't be shown as one input, and a scenario is not the agent's.
        if not (each.attachments or scripted_turns(each, None) or scenario_of(each))
        and len(text := _input_of(each)) < _LONGEST_EXAMPLE
        and tuple(words(text)) not in asked
        and not media_in(each.inputs)
    ]


def worked_examples(
    examples: Sequence[Example],
    passed: Mapping[str, Trial | None],
    references: References,
    say: Phrases,
    avoid: Iterable[str] = (),
) -> str:
    """A few examples, of every class, and first those that the agent got wrong.

    `passed` has each example that ran, by id: its trial if that passed, and else None. An example
    that holds a text in `avoid` is left out.
    """
    answers = [as_text(references.answer(each)) for each in examples]
    classes = classes_in(answers, declared=references.are_classes)
    groups: defaultdict[object, list[str]] = defaultdict(list)
    pairs = zip(examples, answers, strict=True)
    for example, answer in sorted(pairs, key=lambda pair: passed.get(pair[0].id, "") is not None):
        calls = _calls_of(example, passed.get(example.id), references)
        text = _written(example, calls, passed.get(example.id), references, say)
        is_safe = len(text) <= _LONGEST_EXAMPLE and redact(text) == text
        if text and is_safe and not any(each in text for each in avoid):
            kind = answer if classes else tuple(call.name for call in calls or ())
            groups[kind].append(text)
    count = min(_MOST, max(_USUAL_COUNT, _FOR_EACH_CLASS * len(classes), len(groups)))
    chosen: list[str] = []
    for text in filter(None, chain.from_iterable(zip_longest(*groups.values()))):
        if len(chosen) < count and sum(map(len, chosen)) + len(text) <= _MOST_CHARACTERS:
            chosen.append(text)
    return "\n\n".join([say("examples"), *chosen]) if chosen else ""


def _calls_of(
    example: Example, passing: Trial | None, references: References
) -> list[Expectation] | None:
    """The expected calls, or else those of a trial that passed."""
    expected = references.calls(example)
    if expected is not None or passing is None:
        return expected
    made = transcript_of(passing.inputs, passing.outputs, passing.spans).tool_calls
    return [Expectation(c.name, c.arguments) for c in made if c.ran and not c.error] or None


def _written(
    example: Example,
    calls: list[Expectation] | None,
    passing: Trial | None,
    references: References,
    say: Phrases,
) -> str:
    """Empty if no right reply is known."""
    answer = references.answer(example)
    if answer is None and passing is not None:
        answer = references.given(passing)
    lines = []
    if calls is not None:
        series = " → ".join(map(_call, calls))
        lines.append(say("example_calls", text=series) if calls else say("example_no_call"))
    if not is_blank(answer):
        lines.append(say("example_reply", text=as_text(answer).strip()))
    text = "\n".join([say("example_input", text=_input_of(example)), *lines]) if lines else ""
    return storable(text).replace("\r\n", "\n").replace("\r", "\n")


def _call(call: Expectation) -> str:
    arguments = ", ".join(f"{name}={dumps(v)}" for name, v in (call.arguments or {}).items())
    return f"{call.name}({arguments})" if arguments else call.name


def _input_of(example: Example) -> str:
    if len(example.inputs) != 1:
        return "".join(f"\n{name}: {as_text(value)}" for name, value in example.inputs.items())
    [value] = example.inputs.values()
    if isinstance(value, list) and (messages := messages_in(value)):
        return "".join(f"\n{each.role}: {each.text}" for each in messages if each.role != "system")
    return as_text(value).strip()
