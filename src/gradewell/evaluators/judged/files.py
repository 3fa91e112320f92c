"""Shows a built-in evaluator's judge the trial's images and PDFs."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from gradewell.models.judges import Consultation
from gradewell.records.media import Media
from gradewell.records.transcript import Message, Transcript
from gradewell.records.values import Fields
from gradewell.wire.media import Gallery, media_of_link

_ALWAYS = ("inputs", "outputs", "attachments")
_TEXT_TYPES = ("text/", "application/json")


def showing_files(grade: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """`grade` gets text with a marker for each file, and the judge gets the files.

    The example's and the answer's files go with every question, since `{"question", "photo"}`
    has one that no text mentions.
    """
    own = inspect.signature(grade).parameters

    @wraps(grade)
    async def graded(judge: Consultation, **parts: Any) -> Any:
        gallery = judge.gallery
        parts["inputs"] = gallery.marked(parts["inputs"], links=True)
        for name, file in parts["attachments"].items():
            media = Media.of_data_url(file["presigned_url"])
            is_text = media.mime_type.startswith(_TEXT_TYPES)
            shown = media.content.decode(errors="replace") if is_text else gallery.marker(media)
            judge.beside[f"input_file_{len(judge.beside) + 1}"] = f"{name}: {shown}"
        _put_beside(judge, "input")
        parts["outputs"] = gallery.marked(parts["outputs"])
        _put_beside(judge, "output")
        parts["outputs"] = _with_linked_images(gallery, parts["outputs"])
        if "reference_outputs" in parts:
            parts["reference_outputs"] = gallery.marked(parts["reference_outputs"])
        if "transcript" in parts:
            parts["transcript"] = _marked(gallery, parts["transcript"])
        return await grade(judge=judge, **{name: parts[name] for name in parts if name in own})

    named = inspect.Parameter.KEYWORD_ONLY
    wanted = [inspect.Parameter(name, named) for name in dict.fromkeys([*own, *_ALWAYS])]
    graded.__signature__ = inspect.Signature(wanted)  # type: ignore[attr-defined]
    return graded


def _put_beside(judge: Consultation, whose: str) -> None:
    placed = judge.gallery.named_in(judge.beside.values())
    for number, marker in enumerate(judge.gallery.files, 1):
        if marker not in placed:
            judge.beside[f"{whose}_{number}"] = marker


def _with_linked_images(gallery: Gallery, outputs: Fields) -> Fields:
    """An answer that is only an image's address is that image. A PDF's address is a citation."""
    linked = {name: media_of_link(x) for name, x in outputs.items() if isinstance(x, str)}
    return outputs | {name: gallery.marker(x) for name, x in linked.items() if x and x.is_image}


def _marked(gallery: Gallery, transcript: Transcript) -> Transcript:
    def marked(message: Message) -> Message:
        texts = [gallery.marked(message.text), *map(gallery.marker, message.media)]
        return replace(message, text="\n".join(filter(None, texts)))

    return replace(transcript, messages=list(map(marked, transcript.messages)))
