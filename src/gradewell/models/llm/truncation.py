"""Finds out whether a server dropped part of a prompt, as Ollama does while it answers 200.

The only sign is the count of tokens that it reports, and we do not have its tokenizer. So a
suspect count is checked with a second, slightly longer prompt: a full window counts no more.
"""

import re
from dataclasses import replace

from gradewell.models.llm.backend import JudgeRequest

_TOKEN = re.compile(r"[A-Za-z]{1,12}|\d{1,3}|[^\W\d_A-Za-z]{1,2}|[^\w\s]{1,8}")
_PADDING = "\n\nThat was all of the material. Reply as instructed, with one JSON object."
_SMALLEST_WINDOW = 1024
_WINDOWS = [2**power for power in range(8, 21)]
_MARKERS = 8
"""Tokens by which a cut prompt may miss the size of its window, or half of that size."""


def fewest_tokens(request: JudgeRequest) -> int:
    """An estimate that few tokenizers stay under."""
    return sum(1 for text in (request.system, request.user) for _ in _TOKEN.finditer(text))


def may_be_truncated(request: JudgeRequest, tokens_read: int) -> bool:
    if any(abs(tokens_read - window) <= _MARKERS for window in _WINDOWS):
        return tokens_read < 3 * fewest_tokens(request)
    return _SMALLEST_WINDOW <= tokens_read < fewest_tokens(request)


def padded(request: JudgeRequest) -> JudgeRequest:
    return replace(request, user=request.user + _PADDING)


def was_truncated(tokens_read: int, tokens_read_padded: int) -> bool:
    """If the count grows by more than the padding, the window grew between the two calls."""
    growth = tokens_read_padded - tokens_read
    return growth == 0 or growth > len(_PADDING)
