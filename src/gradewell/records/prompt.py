"""The records of a stored prompt, its versions and the moves of its labels."""

import re
import unicodedata
from dataclasses import dataclass, field

from gradewell.records.errors import BadInput
from gradewell.records.experiment import PROMPTS
from gradewell.records.template import Template
from gradewell.records.translation import _
from gradewell.records.values import Fields, shallow_fields

LATEST = "latest"
DRAFT = 0
"""The number of a version that is tried without being saved."""
SHORT_HASH = 8
FIXED_VERSION = re.compile(r"[0-9]+|[0-9a-f]{8,64}")
"""A version's number or the start of its hash. Unlike a label, it never moves."""

_LONGEST_NAME = 200
_RESERVED = re.compile(r"[@:/\\?#%]|^[-. ]| $")  # they mean something in a reference or a URL


@dataclass(frozen=True, slots=True)
class PromptRecord:
    pk: int
    id: str
    name: str
    description: str
    created_at: float
    updated_at: float
    extras: Fields = field(default_factory=dict)
    latest: int = 0
    """The number of its last version, which is also how many it has."""
    latest_hash: str | None = None
    labels: dict[str, int] = field(default_factory=dict)

    def labels_of(self, version: "PromptVersion") -> list[str]:
        return [label for label, number in self.labels.items() if number == version.number]


@dataclass(frozen=True, slots=True)
class PromptVersion:
    name: str
    number: int
    hash: str
    """What LangSmith's API calls its commit hash. A draft has its template's digest."""
    template: Template
    created_at: float = 0.0
    author: str = ""
    note: str = ""

    @classmethod
    def draft(cls, name: str, template: Template) -> "PromptVersion":
        return cls(name, DRAFT, template.digest, template)

    @classmethod
    def from_dict(cls, stored: Fields) -> "PromptVersion":
        """Fields that a later release may add are ignored."""
        known = {name: stored[name] for name in cls.__slots__}
        known["template"] = Template.from_dict(stored["template"])
        return cls(**known)

    def as_dict(self) -> Fields:
        return shallow_fields(self) | {"template": self.template.as_dict()}

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.number or 'draft'}"

    @property
    def spellings(self) -> tuple[str, str]:
        """The two ways in which a trace may name it."""
        return self.reference, f"{self.name}@{self.hash[:SHORT_HASH]}"


@dataclass(frozen=True, slots=True)
class LabelMove:
    label: str
    number: int | None
    """None if the label was removed."""
    moved_at: float
    author: str
    experiment: str | None = None
    """The experiment that passed the gate, if the move had one."""
    baseline: str | None = None


@dataclass(slots=True)
class RunPrompt:
    """One version in one experiment. The experiment's settings have a list of these."""

    name: str
    version: int | None
    hash: str
    chosen: bool = False
    """Whether --prompt named it."""
    filled: bool = False
    sent: bool | None = None
    """Whether its text was in a request to a model. None if no request was seen."""
    draft: Fields | None = None
    """The template, if the registry does not have it."""

    @property
    def was_used(self) -> bool:
        return self.filled and self.sent is not False

    @property
    def reference(self) -> str:
        version = self.hash[:SHORT_HASH] if self.version is None else self.version or "draft"
        return f"{self.name}@{version}"

    def is_of(self, version: PromptVersion) -> bool:
        """A draft counts for the version that it was saved as."""
        is_same = version.hash.startswith(self.hash) or self.hash == version.template.digest
        return self.name == version.name and is_same


def run_prompts_in(settings: Fields) -> list[RunPrompt]:
    try:
        return [RunPrompt(**each) for each in settings.get(PROMPTS, ())]
    except TypeError:  # an imported file's settings may hold anything
        return []


def split_reference(reference: str) -> tuple[str, str]:
    """The name and version of `NAME@VERSION`. A bare name means its latest version."""
    if not isinstance(reference, str):
        raise BadInput(f"Name a prompt as `NAME@VERSION`, not with a `{type(reference).__name__}`.")
    name, at, version = reference.partition("@")
    return checked_name(name), checked_name(version, "version") if at else LATEST


def checked_name(name: str, what: str = "name") -> str:
    """The name as it is stored. macOS writes Korean in decomposed letters."""
    name = unicodedata.normalize("NFC", name)
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or _RESERVED.search(name):
        raise BadInput(
            f"{name[:80]!r} can't be a prompt's {what}. Use 1 to {_LONGEST_NAME} characters, with "
            "none of @ : / \\ ? # %, no space at either end, and no dash or dot first."
        )
    return name


def checked_label(label: str) -> str:
    label = checked_name(label, "label")
    if label == LATEST or FIXED_VERSION.fullmatch(label):
        raise BadInput(
            _(
                "`%(label)s` reads as a version, so it can't be a label. Try `production`.",
                label=label,
            )
        )
    return label
