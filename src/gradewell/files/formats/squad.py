"""Questions on a passage: SQuAD, KorQuAD, KLUE, CMRC, DRCD, and their flat copies."""

from collections.abc import Iterator
from typing import Any

from gradewell.files.formats.base import Format, Parts, filled, get, is_list_of, keys_of, without
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text, is_blank
from gradewell.wire.shapes import as_dict

_LEVELS = ("data", "paragraphs", "qas")
_QUESTION = ("question", "query_text")
_PASSAGE = ("context", "context_text")
_ANSWERS = ("answers", "answer")
_ID = ("id", "qid", "query_id", "guid")


class Squad(Format):
    name = N_(
        "SQuAD's questions on a passage. To keep the passage from the target: --input question"
    )
    lists_are_alternatives = True

    @staticmethod
    def matches(record: Fields) -> bool:
        if get(record, *_PASSAGE) is not None:
            answers = get(record, *_ANSWERS)
            first = as_dict(answers[0] if isinstance(answers, list) and answers else answers)
            if is_list_of(get(record, "qas"), dict) or (
                "text" in first and get(record, *_QUESTION)
            ):
                return True
            if answers == [] and keys_of(record, "is_impossible"):
                return True
        below = (record.get(level) for level in _LEVELS[:2])
        return any(is_list_of(items, dict) and Squad.matches(items[0]) for items in below)

    def read(self, record: Fields) -> Iterator[Parts]:
        for level in _LEVELS:
            if isinstance(items := get(record, level), list):
                shared = without(record, level, "version", "raw_html", "context_tokens", *_ID)
                for item in items:
                    yield from self.read(shared | item)
                return
        answers = [] if get(record, "is_impossible") is True else _texts(get(record, *_ANSWERS))
        if not answers:
            self.note(_("A question that its passage does not answer has no reference."))
        question, passage = (record[keys_of(record, *names)[0]] for names in (_QUESTION, _PASSAGE))
        yield Parts(
            {"question": question, "context": passage},
            {"answers": answers or ""},
            filled(id=get(record, *_ID)) | without(record, *_QUESTION, *_PASSAGE, *_ANSWERS, *_ID),
        )


def _texts(answers: Any) -> list[str]:
    """The different answers. Each annotator gave one, so many are the same."""
    if isinstance(answers, dict):
        return _texts(answers["text"])
    if isinstance(answers, list):
        return list(dict.fromkeys(text for answer in answers for text in _texts(answer)))
    return [] if is_blank(answers) else [as_text(answers)]
