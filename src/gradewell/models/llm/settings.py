"""The settings of a provider's model: from `provider:model?name=value`, then the environment."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from gradewell.records.errors import BadInput
from gradewell.records.secrets import is_secret_name
from gradewell.records.values import Fields, loads

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_OURS = ("model", "messages", "contents", "system", "stream", "tools", "tool_choice")
"""Request fields that hold the question, or decide how the reply comes back."""


@dataclass
class ProviderSettings:
    provider: str
    model: str
    base_url: str | None = None
    api_key: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    fields: Fields = field(default_factory=dict)
    """Extra fields of each request."""

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    def url(self, *variables: str) -> str | None:
        """The spec's base URL, or else that in the first of these variables."""
        source = "`base_url`" if self.base_url else next(filter(setting, variables), None)
        return source and checked_url(self.base_url or setting(source) or "", source)

    def key(self, *variables: str) -> str | None:
        """The spec's key, or else that in the first of these variables."""
        source = "`api_key`" if self.api_key else next(filter(setting, variables), None)
        key = self.api_key or setting(*variables)
        if key and not _fits_a_header(key):
            raise BadInput(f"{source} holds characters that no key has. Paste the key again.")
        return key

    def needs(self, what: str, variable: str) -> BadInput:
        return BadInput(
            f"The judge `{self.name}` needs {what}. Set {variable}, in the environment or in .env."
        )


def read_settings(provider: str, text: str) -> ProviderSettings:
    """From what follows `provider:` in a spec."""
    model, _, options = text.partition("?")
    settings = ProviderSettings(provider, model.strip())
    for option in filter(None, options.split("&")):
        name, equals, written = option.partition("=")
        name = name.strip()
        if not equals or not all(name.split(".")):
            raise BadInput(f"Write the options of `{settings.name}` as ?name=value&name=value")
        value = _value(name, unquote(written.strip()))
        if name in ("base_url", "api_key"):
            setattr(settings, name, value)
        elif name.startswith("header."):
            header = name.removeprefix("header.")
            if not (_HEADER_NAME.fullmatch(header) and _fits_a_header(value)):
                raise BadInput(f"`{name}` is no valid header. A header takes plain ASCII only.")
            settings.headers[header] = value
        elif name in _OURS:
            raise BadInput(f"`{name}` can't be set for `{settings.name}`: gradewell writes it.")
        else:
            settings.fields = merged(settings.fields, _nested(name, value))
    return settings


def setting(*variables: str) -> str | None:
    """The first of these environment variables that is not blank."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), None)


def checked_url(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts._replace(path=parts.path.rstrip("/")).geturl()
    except ValueError:
        pass
    raise BadInput(f"{source} is not a URL. Write it like https://gateway.example.com/v1")


def langsmith_gateway(settings: ProviderSettings, path: str) -> str | None:
    """The address that LangChain calls when LANGSMITH_GATEWAY is on. Its key is then used."""
    gateway = setting("LANGSMITH_GATEWAY") or "no"
    if gateway.lower() in ("false", "0", "no"):
        return None
    if gateway.lower() in ("true", "1", "yes"):
        gateway = "https://gateway.smith.langchain.com"
    settings.api_key = settings.key("LANGSMITH_GATEWAY_API_KEY", "LANGSMITH_API_KEY")
    return f"{checked_url(gateway, 'LANGSMITH_GATEWAY')}/{path}"


def merged(base: Fields, more: Fields) -> Fields:
    """Both sets of fields, at every depth. `more` wins."""
    both = dict(base)
    for name, value in more.items():
        is_nested = isinstance(value, dict) and isinstance(base.get(name), dict)
        both[name] = merged(base[name], value) if is_nested else value
    return both


def _value(name: str, written: str) -> str:
    """A spec is saved for `resume`, so it may name a secret's variable but not hold the secret."""
    secrets = [written] if is_secret_name(name.rpartition(".")[2]) else []
    if name == "base_url":
        secrets += re.findall(r"://[^/:@]*:([^/@]+)@", written)
        secrets += [v for n, v in re.findall(r"[?&]([^=]+)=([^&]+)", written) if is_secret_name(n)]
    if not all(map(_VARIABLE.search, secrets)):
        raise BadInput(
            f"The judge's `{name}` holds a secret, which would be saved with the experiment. Put "
            "the secret in a variable, and write $VARIABLE, with single quotes round the judge."
        )

    def expand(found: re.Match[str]) -> str:
        if (value := setting(found[1])) is None:
            raise BadInput(f"The judge's `{name}` names the variable {found[1]}, which is not set.")
        return value

    return _VARIABLE.sub(expand, written)


def _nested(name: str, text: str) -> Fields:
    first, _, rest = name.partition(".")
    if rest:
        return {first: _nested(rest, text)}
    try:
        # Python's `False` would go as text, which a server takes for true.
        return {first: loads(text.lower() if text in ("True", "False") else text)}
    except ValueError:
        return {first: text}


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()
