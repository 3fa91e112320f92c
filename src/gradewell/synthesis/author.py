"""Asks the model for one example, and checks it against the documents."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property

from gradewell.evaluators.quotations import find_quotation
from gradewell.evaluators.wording import folded
from gradewell.files.documents import Library, Section
from gradewell.models.judges import Consultation
from gradewell.records.example import MODEL_WRITTEN, Example
from gradewell.records.values import Fields, storable
from gradewell.synthesis import prompts
from gradewell.synthesis.index import Index, numbers
from gradewell.synthesis.language import NOT_STATED, fits_script
from gradewell.synthesis.plan import Task, kind_of

_SECTIONS_CHECKED = 3
_NEIGHBOURS = 50


class Dropped(StrEnum):
    """Why a draft was not kept."""

    NO_REPLY = "no usable reply"
    NO_QUESTION = "no question with an answer"
    NOT_QUOTED = "quotation not found"
    UNSUPPORTED = "number not in the quotation"
    WRONG_LANGUAGE = "wrong language"
    ANSWERED = "answerable after all"
    REPEAT = "near-duplicate"


class Author:
    def __init__(self, library: Library) -> None:
        self._library = library

    async def write(
        self, task: Task, asked: Sequence[str], model: Consultation
    ) -> Example | Dropped:
        """Write one example. `asked` lists the questions that its section already has."""
        angle, sections = task.angle, [task.section]
        if angle == "two documents":
            sections += self._related_elsewhere(task.section)
            angle = angle if len(sections) == 2 else "condition"
        instructions = prompts.instructions(angle, task.language)
        material = {"file_names": "\n".join(section.source for section in sections)}
        material |= zip(prompts.PASSAGES, (section.text for section in sections), strict=False)
        if asked:
            instructions += prompts.ASK_SOMETHING_NEW
            material["asked_already"] = "\n".join(asked)
        draft = await model.ask(instructions, material, prompts.example_schema(len(sections)))

        question, answer = (storable(draft[field]).strip() for field in ("question", "answer"))
        quotations = _quotations(draft, sections)
        if not question or not answer or folded(question) == folded(answer):
            return Dropped.NO_QUESTION
        if not all(quotations):
            return Dropped.NOT_QUOTED
        if not fits_script(question, task.language):
            return Dropped.WRONG_LANGUAGE
        if angle == "unanswerable":
            if await self._is_answered(question, task.section, model):
                return Dropped.ANSWERED
            answer = NOT_STATED.get(task.language or "", answer)
        elif _has_unsupported_number(question, answer, quotations, sections):
            return Dropped.UNSUPPORTED
        metadata = {
            "source": _one_or_all([section.source for section in sections]),
            "section": _one_or_all([section.heading for section in sections]),
            "quotation": _one_or_all(quotations),
            "kind": kind_of(angle),
            "status": MODEL_WRITTEN,
            "written_by": model.llm_name,
        }
        return Example({"question": question}, {"answer": answer}, metadata, id=task.id)

    async def _is_answered(self, question: str, section: Section, model: Consultation) -> bool:
        """Whether any section answers the question. The model that wrote it saw only one."""
        closest = dict.fromkeys([section, *self._index.closest(question, _SECTIONS_CHECKED)])
        passages = "\n\n".join(f"From {each.source}:\n\n{each.text}" for each in closest)
        material = {"passages": passages, "question": question}
        verdict = await model.ask(prompts.IS_ANSWERED, material, prompts.IS_ANSWERED_SCHEMA)
        return bool(verdict["answered"])

    def _related_elsewhere(self, section: Section) -> list[Section]:
        """The closest section of another document, if there is one."""
        neighbours = self._index.closest(section.text, _NEIGHBOURS)
        return [n for n in neighbours if n.source != section.source and n.text != section.text][:1]

    @cached_property
    def _index(self) -> Index[Section]:
        index: Index[Section] = Index()
        for sections in self._library.documents.values():
            for section in sections:
                index.add(section.text, section)
        return index


def _quotations(draft: Fields, sections: list[Section]) -> list[str]:
    """Find each quotation in its section. One that is absent, or only the heading, is empty."""
    fields = zip(prompts.QUOTATIONS, sections, strict=False)
    found = ((find_quotation(draft[field], each.text) or "", each) for field, each in fields)
    return ["" if words in section.heading else words for words, section in found]


def _has_unsupported_number(
    question: str, answer: str, quotations: list[str], sections: list[Section]
) -> bool:
    """Whether the answer's numbers differ from the quoted ones, or come from another sentence.

    A number that the document spells out, as in "three days", can't be checked and passes.
    """
    given, quoted = numbers(answer) - numbers(question), numbers("\n".join(quotations))
    if not given or given & quoted:
        return False
    return bool(quoted) or any(given & numbers(section.text) for section in sections)


def _one_or_all(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else values
