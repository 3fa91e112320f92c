"""Reads a prompt from a file: a text, or chat messages in JSON or YAML."""

from pathlib import Path

from gradewell.files.json_files import parse_json
from gradewell.files.tables import YAML
from gradewell.files.text import checked_encoding
from gradewell.files.yaml_files import parse_yaml
from gradewell.records.errors import BadInput
from gradewell.records.template import LONGEST_TEMPLATE, Template

MOST_BYTES = 4 * LONGEST_TEMPLATE


def read_template(file: str, encoding: str | None = None) -> Template:
    try:
        with Path(file).expanduser().open("rb") as opened:
            content = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Can't read the prompt file {file[:200]}: {error.strerror}.") from None
    return template_in(content, file, encoding)


def template_in(content: bytes, name: str, encoding: str | None = None) -> Template:
    if len(content) > MOST_BYTES:
        raise BadInput(f"{name} is too long: a prompt has at most {LONGEST_TEMPLATE:,} characters.")
    codec = encoding or ("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8")
    try:
        text = content.decode(checked_encoding(codec))
    except UnicodeError:
        raise BadInput(
            f"{name} is not {codec}. Name its encoding with --encoding, such as cp949 or gb18030."
        ) from None
    if (suffix := Path(name).suffix.lower()) not in (".json", *YAML):
        return Template.of(text)
    held = parse_yaml(text.splitlines(True), name) if suffix in YAML else parse_json(text, name)
    held = held["messages"] if isinstance(held, dict) and held.keys() == {"messages"} else held
    if not isinstance(held, list | str):
        raise BadInput(
            f"{name} must hold a list of messages, each with a `role` and a `content`. To save it "
            "as a text, give it the suffix .txt."
        )
    return Template.of(held)
