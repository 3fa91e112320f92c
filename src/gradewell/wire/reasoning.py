"""Separates a model's reasoning from its answer."""

import re
from collections.abc import Iterator

from gradewell.wire.shapes import as_dict, as_list, text_of

_TAGS = (
    "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|scratch_pad|inner_monologue|"
    "思考|생각"
)
_OPENS = (
    rf"<(?:\w+:)?(?:{_TAGS})(?:\s[^<>]*)?>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>(?:analysis|commentary)|<\|channel>thought|<details type=\"reasoning\""
    r"|\A\s*here is my thought process:"
)
_CLOSES = (
    rf"</(?:\w+:)?(?:{_TAGS})\s*>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>final[^<]*(?:<\|constrain\|>[^<]*)?<\|message\|>"
    r"|<channel\|>"
)
# These also occur in ordinary answers, so they close only a block that was opened.
_MAY_CLOSE = r"</details>|here is my response:"
_MARK = re.compile(rf"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|{_MAY_CLOSE}", re.I)
_FENCED = re.compile(rf"\A\s*```(?:{_TAGS})\n.*?(?:\n```|\Z)", re.I | re.S)
_WRAPPED = re.compile(
    r"(?:<(answer|response|output|final_answer)>|<\|begin_of_solution\|>)(?P<answer>.*)"
    r"(?:</\1>|<\|end_of_solution\|>)",
    re.I | re.S,
)
_ENDS_TURN = re.compile(r"<\|(?:end|return)\|>\Z")
_BLOCKS = ("thinking", "reasoning", "reasoning_text", "summary_text", "reasoning.text")
_FIELDS = ("reasoning_content", "reasoning", "thinking", "reasoningContent", "reasoningText")
_HOLDERS = (
    *("messages", "message", "choices", "candidates", "generations", "output", "kwargs", "data"),
    *("content", "parts", "summary", "additional_kwargs"),
)
"""Where a response keeps its reply. A tool's argument may be named `reasoning` too."""
_DEEPEST = 12


def reasoning_in(response: object) -> list[str]:
    """The reasoning that a provider sends beside a reply's text."""
    return list(dict.fromkeys(_thoughts(response, _DEEPEST)))


def _thoughts(value: object, depth: int, is_thought: bool = False) -> Iterator[str]:
    for item in as_list(value) if depth else ():
        yield from _thoughts(item, depth - 1, is_thought)
    if not (depth and (fields := as_dict(value))):
        return
    is_thought = is_thought or fields.get("type") in _BLOCKS or fields.get("thought") is True
    if text := text_of(fields, *_FIELDS, *(("text", "content") if is_thought else ())):
        yield text
    for name in (*_FIELDS, *_HOLDERS):
        yield from _thoughts(fields.get(name), depth - 1, is_thought or name in _FIELDS)


def without_reasoning(text: str) -> str:
    """The answer alone, which is empty if the reply ended while the model was still thinking."""
    kept, start, is_thinking = "", 0, False
    rest = _FENCED.sub("", text)
    for mark in _MARK.finditer(rest):
        if is_thinking:
            if mark.lastgroup != "opens" and not _is_quoted(rest, mark):
                start, is_thinking = mark.end(), False
        elif mark.lastgroup is None or _is_quoted(rest, mark):
            continue
        elif mark.lastgroup == "closes":  # a chat template opened the block in the prompt
            kept, start = "", mark.end()
        elif _starts_line(rest, mark) or _MARK.search(rest, mark.end()):
            kept, is_thinking = kept + rest[start : mark.start()], True
    answer = kept if is_thinking else kept + rest[start:]
    if answer == text:
        return text
    answer = _ENDS_TURN.sub("", answer.strip())
    return (found["answer"] if (found := _WRAPPED.fullmatch(answer)) else answer).strip()


def mentions_reasoning(text: str) -> bool:
    """Whether a pattern or reference speaks of these marks, and so must be shown them."""
    return bool(_MARK.search(re.sub(r"\\|/\?", "", text)))


def _is_quoted(text: str, mark: re.Match[str]) -> bool:
    return text[mark.start() - 1 : mark.start()] == "`" == text[mark.end() : mark.end() + 1]


def _starts_line(text: str, mark: re.Match[str]) -> bool:
    before = text[text.rfind("\n", 0, mark.start()) + 1 : mark.start()]
    return not before.removeprefix("<|start|>assistant").strip()
