"""Reads providers' finish reasons: out of tokens, or refused."""

from collections.abc import Iterator

_FIELDS = frozenset(
    (
        *("finish_reason", "finishReason", "finish_reasons", "stop_reason", "stopReason"),
        *("done_reason", "incomplete_details", "gen_ai.response.finish_reasons"),
    )
)
_BLOCK_FIELDS = ("blockReason", "block_reason")
"""Where Gemini says that it would not read the prompt."""

_WINDOW_FULL = "context_window_exceeded"
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", _WINDOW_FULL)
_DECLINED = (
    *("refusal", "content_filter", "guardrail_intervened", "sensitive"),
    *("safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor"),
)
_ERRORS = {
    "LengthFinishReasonError": "length",
    "ContentFilterFinishReasonError": "content_filter",
    "OpenAIRefusalError": "refusal",
}
_DEEPEST = 7


def means_cut_off(reason: object) -> bool:
    return any(words in str(reason).lower() for words in _CUT_OFF)


def means_window_full(reason: object) -> bool:
    """A cut-off that no higher limit on the reply would prevent."""
    return _WINDOW_FULL in str(reason).lower()


def means_declined(reason: object) -> bool:
    return any(words in str(reason).lower() for words in _DECLINED)


def is_cut_off(response: object) -> bool:
    return any(map(means_cut_off, _reasons(response, _DEEPEST)))


def finish_reason_of(response: object) -> object:
    """The finish reason of a provider's response, or of a LangChain message's metadata."""
    reasons = list(_reasons(response, _DEEPEST))
    return next(filter(means_declined, reasons), next(iter(reasons), None))


def finish_reason_of_error(error: BaseException) -> str | None:
    """The finish reason that OpenAI's SDK or LangChain raises in place of a reply."""
    if isinstance(error, ValueError) and "content filter being triggered" in str(error):
        return "content_filter"
    return next((_ERRORS[k.__name__] for k in type(error).__mro__ if k.__name__ in _ERRORS), None)


def _reasons(response: object, depth: int) -> Iterator[object]:
    """Of a list only the last item counts, since a conversation's reply stands at its end."""
    if depth and isinstance(response, list) and response:
        yield from _reasons(response[-1], depth - 1)
    elif depth and isinstance(response, dict):
        for name, value in response.items():
            if name in _FIELDS and value:
                yield value
            elif name in _BLOCK_FIELDS and value and "unspecified" not in str(value).lower():
                yield "safety"
            elif isinstance(value, list | dict):
                yield from _reasons(value, depth - 1)
