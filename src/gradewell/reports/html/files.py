"""Images and other files as HTML. Nothing is fetched, and no file can run as a page."""

import re
from collections.abc import Iterable, Mapping

from markupsafe import Markup

from gradewell.records.media import Media
from gradewell.records.translation import _
from gradewell.reports.html.text import IN_FULL, excerpt
from gradewell.wire.media import media_in

_MOST_FILES = 24
_BYTES_ON_A_PAGE, _BYTES_IN_A_REPORT = 30_000_000, 400_000
"""For one group of files. A report holds a hundred trials, and must still be easy to send."""
_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")
_RUNS_WHEN_OPENED = re.compile(r"\.(\w?html?|xht|svgz?|xml|hta|js)\W*$", re.I)
_IMAGE = Markup('<img src="data:{};base64,{}" alt="{}">')
_DOWNLOAD = Markup('<a download="{}" href="data:application/octet-stream;base64,{}">{}</a>')
_LINK = Markup('<a href="{}" rel="noopener noreferrer">{}</a> <span class="dim">{}</span>')


def files_in(
    value: object,
    most: int = IN_FULL,
    attachments: Mapping[str, str] | None = None,
    role: str = "user",
) -> Markup:
    """The files in a value, and an example's attachments. `most` is as for its text."""
    if role == "assistant" and isinstance(value, dict) and isinstance(value.get("messages"), list):
        value = value | {"messages": value["messages"][-1:]}  # the others repeat the question
    named = [(name, Media.of_data_url(url)) for name, url in (attachments or {}).items()]
    return shown_files([*named, *(("", each) for each in media_in(value, links=True))], most)


def shown_files(files: Iterable[tuple[str, Media]], most: int = IN_FULL) -> Markup:
    room, items = _BYTES_ON_A_PAGE if most >= IN_FULL else _BYTES_IN_A_REPORT, []
    files = list(files)
    for name, media in files[:_MOST_FILES]:
        fits = len(media.url) <= room
        room -= len(media.url) * fits
        items.append(Markup("<li>{}</li>").format(_shown(name, media, fits)))
    if len(files) > _MOST_FILES:
        more = _("%(count)s more files", count=len(files) - _MOST_FILES)
        items.append(Markup('<li class="cut">{}</li>').format(more))
    return Markup('<ul class="files">{}</ul>').format(Markup().join(items)) if items else Markup()


def _shown(name: str, media: Media, fits: bool) -> Markup:
    if media.is_remote:
        return _LINK.format(media.url, excerpt(media.url, most=80), _("not loaded"))
    label = excerpt(name or media.kind, most=80)
    if not (media.is_inline and fits and _BASE64.fullmatch(data := media.base64)):
        why = _("too large to show here") if media.is_inline and not fits else _("not stored")
        return Markup('{} <span class="cut">{}</span>').format(label, why)
    suffix = media.mime_type.rpartition("/")[2] if media.kind != "file" else "bin"
    file_name = name.replace("\\", "/").rpartition("/")[2] or media.kind.lower()
    file_name += "" if "." in file_name else f".{suffix}"
    file_name += ".txt" * bool(_RUNS_WHEN_OPENED.search(file_name))
    if media.is_image:
        caption = Markup('<span class="name">{}</span>').format(label) if name else ""
        return _IMAGE.format(media.mime_type, data, name[:200] or _("An image")) + caption
    size = Markup(' <span class="dim">{:,} KB</span>').format(len(data) * 3 // 4000 + 1)
    return _DOWNLOAD.format(file_name[-100:], data, label) + size
