"""Describes the form that the right answers share, and gives none of them away.

Only what several examples have in common is said: a class, a key, a pattern or a length.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from gradewell.evaluators.deterministic.calls.expected import Expectation
from gradewell.evaluators.fields import find_question
from gradewell.evaluators.wording import folded
from gradewell.improve.additions.phrases import Phrases
from gradewell.improve.additions.references import References
from gradewell.records.example import Example
from gradewell.records.scripts import HAN, KANA, main_cjk_language
from gradewell.records.values import as_text, dumps, loads

_FEWEST = 3
_MOSTLY = 0.8
_MOST_CLASSES = 100
_WORDS_IN_A_NAME = 5
_WORDS_IN_A_SENTENCE = 25
_LONGEST_NAME = 80
_MOST_KEYS = 40
_DEEPEST = 4

_NUMBER = re.compile(r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_FORMATS = {
    r"\d{4}-\d\d-\d\d": "YYYY-MM-DD",
    r"\d{4}/\d\d/\d\d": "YYYY/MM/DD",
    r"\d{4}\.\d\d\.\d\d": "YYYY.MM.DD",
    r"\d\d:\d\d": "HH:MM",
}
_WORD = re.compile(rf"[{HAN}{KANA}]{{1,2}}|[^\s{HAN}{KANA}]+")
_SEPARATORS = ("\n", "; ", ";", " | ", "|", "、", "；", ", ", "，", ",")
_SPACE_IN_JSON = re.compile(r'("(?:[^"\\]|\\.)*")|(?<=[:,]) ')
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s", re.M)
_FULL_STOPS = (".", "。", "!", "！", "?", "？")


def describe_form(examples: Sequence[Example], references: References, say: Phrases) -> str:
    """Empty if the references show no form."""
    known = [(e, answer) for e in examples if (answer := references.answer(e)) is not None]
    calls = [found for each in examples if (found := references.calls(each)) is not None]
    parts = [_of_calls(calls, say)] if len(calls) >= _FEWEST else []
    if len(known) >= _FEWEST:
        parts.append(_of_answers(known, references.are_classes, say))
    space = "" if say.language == "Chinese" else " "
    return "\n".join(filter(None, map(space.join, parts)))


def classes_in(texts: Sequence[str], *, declared: bool = False) -> list[str]:
    """The texts' classes, if they are a few short names that come again. Else none."""
    counts = Counter(texts)
    if not counts or len(counts) > _MOST_CLASSES:
        return []
    if declared:
        is_closed = len(counts) < len(texts) and max(map(len, counts)) <= _LONGEST_NAME
        return sorted(counts) if is_closed else []
    if len(counts) < 2 or not all(map(_is_short, counts)):
        return []
    # The share of texts that came once estimates how often a new one will come (Good and Turing).
    unseen = sum(count == 1 for count in counts.values()) / len(texts)
    if any(map(_DIGITS.search, counts)):  # small sums repeat too
        is_closed = not unseen and len(counts) <= min(5, len(texts) / 3)
    else:
        is_closed = unseen <= 1 / 3 and len(counts) <= 0.6 * len(texts)
    common = [text for text, count in counts.items() if count > 1]
    if not is_closed or len(common) < 2:
        return []
    # A text that came once may be an answer of its own, as beside "yes" and "no" in a quiz.
    longest = max(map(_words, common))
    rare = [text for text in counts if text not in common and _words(text) <= longest]
    return sorted(common + rare if len(rare) < len(common) else common)


def _of_answers(known: list[tuple[Example, Any]], declared: bool, say: Phrases) -> Iterator[str]:
    values = [_parsed(answer) for _, answer in known]
    texts = [as_text(answer).strip() for _, answer in known]
    if _mostly([isinstance(each, dict | list) for each in values]):
        optional: list[str] = []
        pattern = _skeleton(values, say, optional)
        # JSON in a table's cell is compared as text, so its spacing counts.
        if all(answer == dumps(value) for (_, answer), value in zip(known, values, strict=True)):
            pattern = _SPACE_IN_JSON.sub(lambda found: found[1] or "", pattern)
        keys = [say("optional_keys", names=", ".join(dict.fromkeys(optional)))] * bool(optional)
        yield "\n".join([say("json", pattern=pattern), *keys])
    elif not declared and (separator := _separator(texts)):
        yield from _of_lists([text.split(separator) for text in texts], separator, say)
    elif classes := classes_in(texts, declared=declared):
        once = sum(count == 1 for count in Counter(texts).values())
        is_whole = set(texts) == set(classes) and once <= len(texts) / 5
        yield say("classes" if is_whole else "some_classes", classes=_named(classes))
        yield from _case(classes, say)
    elif _mostly([_NUMBER.fullmatch(text) for text in texts]):
        yield from _of_numbers(texts, say)
    elif shape := _pattern(texts, say):
        yield say("pattern", pattern=shape)
    else:
        examples = [example for example, _ in known]
        is_span = _mostly([_is_short(text) for text in texts])
        yield from _of_spans(texts, examples, say) if is_span else _of_prose(texts, examples, say)


def _of_numbers(texts: list[str], say: Phrases) -> Iterator[str]:
    numbers = [found for text in texts if (found := _NUMBER.fullmatch(text))]
    yield say("number")
    places = {len(each[1] or "") for each in numbers}
    if len(places) == 1 and 0 not in places:
        yield say("decimals", count=places.pop())
    if any("," in each[0] for each in numbers):
        yield say("separators")
    elif any(abs(float(each[0])) >= 1000 for each in numbers):
        yield say("no_separators")


def _of_lists(lists: list[list[str]], separator: str, say: Phrases) -> Iterator[str]:
    items = [item.strip() for each in lists for item in each]
    if set(classes := classes_in(items)) == set(items):
        yield say("items_from", classes=_named(classes))
    several = [each for each in lists if len(each) > 1]
    if len(several) > _FEWEST and all(each == sorted(each) for each in several):
        yield say("sorted")
    yield from _case(items, say)
    pattern = separator.join([say("an_item"), say("an_item"), "..."])
    yield say("lines") if separator == "\n" else say("list", pattern=pattern)


def _of_spans(texts: list[str], examples: list[Example], say: Phrases) -> Iterator[str]:
    yield say("span")
    pairs = zip(texts, examples, strict=True)
    if _mostly([folded(dumps(text)[1:-1]) in folded(dumps(e.inputs)) for text, e in pairs]):
        yield say("copied")
    else:
        yield from _case(texts, say)
        yield from _language(texts, examples, say)
    if not any(text.endswith(_FULL_STOPS) for text in texts):
        yield say("no_full_stop")


def _of_prose(texts: list[str], examples: list[Example], say: Phrases) -> Iterator[str]:
    words = median(map(_words, texts))
    if words <= _WORDS_IN_A_SENTENCE and _mostly(["\n" not in text for text in texts]):
        are_sentences = any(text.endswith(_FULL_STOPS) for text in texts)
        yield say("sentence" if are_sentences else "one_line")
    elif main_cjk_language("".join(texts)):
        yield say("length_in_characters", count=_rounded(median(map(len, texts))))
    else:
        yield say("length_in_words", count=_rounded(words))
    if _mostly([len(_BULLET.findall(text)) > 1 for text in texts]):
        yield say("bullets")
    elif len(first := {text.split()[0] for text in texts}) == 1 and _is_short(*first):
        yield say("first_word", word=first.pop())
    yield from _language(texts, examples, say)
    endings = [text.rpartition("\n")[2] for text in texts]
    if endings != texts and (pattern := _pattern(endings, say)):
        yield say("last_line", pattern=pattern)


def _of_calls(every: list[list[Expectation]], say: Phrases) -> Iterator[str]:
    series = [tuple(f"`{call.name}`" for call in calls) for calls in every if calls]
    tools = Counter(tool for each in series for tool in dict.fromkeys(each))
    if not series:
        return
    yield say("calls")
    if usual := [tool for tool, count in tools.most_common(10) if count > 1]:
        yield say("usual_tools", tools=", ".join(usual))
    common = [(each, count) for each, count in Counter(series).most_common(5) if count > 1]
    if any(len(each) > 1 for each, _ in common) and 2 * sum(n for _, n in common) > len(series):
        yield say("call_sequences", series="; ".join(" → ".join(each) for each, _ in common))
    if len(tools) > 1 and len(series) >= _FEWEST and len({each[-1] for each in series}) == 1:
        yield say("last_call", tool=series[0][-1])
    if len(series) < len(every):
        yield say("no_call")


def _skeleton(values: list[Any], say: Phrases, optional: list[str], depth: int = 0) -> str:
    """JSON with the kind of each value in its place. It notes the keys that some values lack."""
    if depth > _DEEPEST:
        return "..."
    forms = []
    if objects := [each for each in values if isinstance(each, dict)]:
        counts = Counter(key for each in objects for key in each)
        # A key that comes once is data, as in a table of names.
        keys = [key for key, count in counts.items() if count > 1][:_MOST_KEYS]
        optional += [dumps(key) for key in keys if counts[key] < len(objects)]
        fields = {dumps(key): [each[key] for each in objects if key in each] for key in keys}
        if counts and not keys:
            fields = {f'"{say("a_key")}"': [item for each in objects for item in each.values()]}
        inner = (f"{k}: {_skeleton(v, say, optional, depth + 1)}" for k, v in fields.items())
        forms.append("{" + ", ".join(inner) + "}")
    if lists := [each for each in values if isinstance(each, list)]:
        items = [item for each in lists for item in each]
        forms.append(f"[{_skeleton(items, say, optional, depth + 1)}, ...]" if items else "[]")
    if texts := [each for each in values if isinstance(each, str)]:
        kinds = classes_in(texts)
        if set(kinds) != set(texts):
            kinds.append(_pattern(texts, say) or say("a_text"))
        forms += map(dumps, kinds)
    kinds_seen = set(map(type, values))
    forms += [say("a_number")] * bool(kinds_seen & {int, float})
    forms += ["true", "false"] * (bool in kinds_seen) + ["null"] * (None in values)
    return " | ".join(forms)


def _pattern(texts: Sequence[str], say: Phrases) -> str | None:
    """What short texts are without their numbers, if that is the same for most."""
    for pattern, name in _FORMATS.items():
        if _mostly([re.fullmatch(pattern, text) for text in texts]):
            return name
    shapes = [_DIGITS.sub(say("a_number"), text) for text in texts]
    [(shape, count)] = Counter(shapes).most_common(1)
    is_shared = count >= max(_FEWEST, _MOSTLY * len(texts))
    return shape if is_shared and shape not in texts and _is_short(shape) else None


def _separator(texts: list[str]) -> str | None:
    """What stands between the items, if the texts are lists of short ones."""
    prose = [text for text in texts if text.endswith(_FULL_STOPS) or _BULLET.match(text)]
    if 2 * len(prose) > len(texts):
        return None
    for separator in _SEPARATORS:
        lists = [_NUMBER.sub("0", text).split(separator) for text in texts]
        are_several = sum(len(each) > 1 for each in lists) >= max(2, len(texts) / 3)
        # Texts that always have two parts are more likely names, as in "Paris, France".
        differ = len(sizes := set(map(len, lists))) > 1 or sizes != {2}
        if are_several and differ and all(_is_short(item) for each in lists for item in each):
            return separator
    return None


def _case(texts: Sequence[str], say: Phrases) -> Iterator[str]:
    cased = [text for text in texts if text.lower() != text.upper()]
    if 2 * len(cased) > len(texts):
        if all(map(str.islower, cased)):
            yield say("lower_case")
        elif all(map(str.isupper, cased)):
            yield say("upper_case")


def _language(texts: list[str], examples: list[Example], say: Phrases) -> Iterator[str]:
    answered = list(map(main_cjk_language, texts))
    asked = [main_cjk_language(find_question(each.inputs, None)) for each in examples]
    if not any(answered):
        return
    if _mostly([one == other for one, other in zip(answered, asked, strict=True)]):
        yield say("same_language")
    elif (first := next(filter(None, answered))) and _mostly([one == first for one in answered]):
        yield say("in_language", language=say(first))


def _parsed(answer: Any) -> Any:
    """A table's cell holds JSON as text."""
    if isinstance(answer, str) and answer.lstrip()[:1] in ("{", "["):
        try:
            return loads(answer)
        except ValueError:
            return answer
    return answer


def _named(classes: list[str]) -> str:
    return ", ".join(f"`{each}`" for each in classes)


def _words(text: str) -> int:
    """Two Chinese or Japanese characters count as a word."""
    return len(_WORD.findall(text))


def _is_short(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and _words(text) <= _WORDS_IN_A_NAME and "\n" not in text


def _mostly(checks: Sequence[object]) -> bool:
    return sum(map(bool, checks)) >= _MOSTLY * len(checks)


def _rounded(count: float) -> int:
    return max(10, int(round(count, -1)))
