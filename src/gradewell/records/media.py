"""An image, a PDF or another file, in a message or beside an example."""

import base64
import binascii
import io
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

PDF = "application/pdf"
TYPES = {
    **{".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"},
    **{".gif": "image/gif", ".webp": "image/webp", ".pdf": PDF},
}
"""What models and browsers read, by a file's suffix. None of these images can hold a script."""
_IMAGES = frozenset(TYPES.values()) - {PDF}


@dataclass(frozen=True, slots=True)
class Media:
    mime_type: str
    """`image/*` for an image of unknown format."""
    url: str
    """A `data:` URL, a web address, or a name that only its sender can resolve."""

    @classmethod
    def of(cls, mime_type: str, content: bytes) -> "Media":
        return cls(mime_type, f"data:{mime_type};base64,{base64.b64encode(content).decode()}")

    @classmethod
    def of_data_url(cls, url: str) -> "Media":
        return cls(url[5:300].partition(",")[0].partition(";")[0].lower() or "text/plain", url)

    @property
    def kind(self) -> str:
        return "image" if self.is_image else "PDF" if self.mime_type == PDF else "file"

    @property
    def is_image(self) -> bool:
        return self.mime_type == "image/*" or self.mime_type in _IMAGES

    @property
    def is_inline(self) -> bool:
        return self.url.startswith("data:")

    @property
    def is_remote(self) -> bool:
        return self.url.startswith(("https://", "http://"))

    @property
    def base64(self) -> str:
        head, _, data = self.url.partition(",")
        return data if head.endswith(";base64") else base64.b64encode(self.content).decode()

    @property
    def content(self) -> bytes:
        """The bytes of an inline file. Empty if its base64 is broken."""
        head, _, data = self.url.partition(",")
        try:
            return base64.b64decode(data) if head.endswith(";base64") else unquote_to_bytes(data)
        except (binascii.Error, ValueError):
            return b""


def opened(files: Mapping[str, Media]) -> dict[str, dict[str, object]]:
    """Files as a user's function gets them. The fields are LangSmith's."""
    return {
        name: {
            "presigned_url": media.url,
            "reader": io.BytesIO(media.content if media.is_inline else b""),
            "mime_type": media.mime_type,
        }
        for name, media in files.items()
    }


def opened_attachments(urls: Mapping[str, str]) -> dict[str, dict[str, object]]:
    return opened({name: Media.of_data_url(url) for name, url in urls.items()})
