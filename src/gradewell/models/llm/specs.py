"""Turns what a user gave as an LLM into the backend that reaches it."""

import importlib
from pathlib import Path

from gradewell.files.modules import load_object, split_reference
from gradewell.models.errors import brief, classify
from gradewell.models.llm.backend import JudgeBackend
from gradewell.models.llm.function import FunctionBackend
from gradewell.models.llm.settings import read_settings
from gradewell.records.errors import BadInput, listed, missing_extra

_PROVIDERS = {
    "openai": ("openai", "open_openai"),
    "anthropic": ("anthropic", "open_anthropic"),
    "google": ("google", "open_google"),
    "azure": ("openai", "open_azure"),
    "bedrock": ("bedrock", "Converse"),
    "vertex": ("google", "open_vertex"),
    "ollama": ("ollama", "OllamaChat"),
}
"""Each one's module in `providers`, and what opens it there."""

_EXTRAS = ("bedrock", "ollama")
_LANGCHAIN_NAMES = {
    "google_genai": "google",
    "azure_openai": "azure",
    "bedrock_converse": "bedrock",
    "google_vertexai": "vertex",
}


def backend_for(spec: object, concurrency: int) -> JudgeBackend:
    """From `PROVIDER:MODEL`, `file.py:name`, a backend, a LangChain chat model or a function."""
    if isinstance(spec, str) and names_python(spec):
        spec = load_object(spec)
    if isinstance(spec, str):
        return _provider_backend(spec, concurrency)
    if isinstance(spec, type) and issubclass(spec, JudgeBackend):
        raise BadInput(f"The judge `{spec.__name__}` is a class. Give an instance of it.")
    if isinstance(spec, JudgeBackend):
        return spec
    if hasattr(spec, "ainvoke"):
        from gradewell.models.llm.langchain import LangChainBackend

        return LangChainBackend(spec)
    if callable(spec):
        return FunctionBackend(spec, concurrency)
    raise BadInput(
        f"A {type(spec).__name__} is not a judge. Give `embedded`, `local`, PROVIDER:MODEL, a "
        "LangChain chat model, a JudgeBackend, or a function that takes a prompt."
    )


def names_python(spec: str) -> bool:
    """`groq:model` names a model, though a module of that name may be installed."""
    place, name = split_reference(spec)
    if _provider_of(spec) or "?" in place:
        return False
    is_own_module = Path(place).is_dir() or Path(f"{place}.py").is_file()
    return place.lower().endswith(".py") or (bool(name) and ("." in place or is_own_module))


def _provider_of(spec: str) -> str | None:
    name = spec.partition(":")[0].strip().lower()
    return name if name in _PROVIDERS else _LANGCHAIN_NAMES.get(name)


def _provider_backend(spec: str, concurrency: int) -> JudgeBackend:
    provider = _provider_of(spec)
    if not provider or not (settings := read_settings(provider, spec.partition(":")[2])).model:
        raise BadInput(
            f"`{spec.partition('?')[0]}` names no judge. Write `embedded`, `local`, file.py:name, "
            f"or PROVIDER:MODEL with one of {listed(_PROVIDERS)}. For any other server that "
            "speaks Chat Completions, set OPENAI_BASE_URL and write openai:MODEL."
        )
    module, opener = _PROVIDERS[provider]
    try:
        backends = importlib.import_module(f"gradewell.models.llm.providers.{module}")
        backend: JudgeBackend = getattr(backends, opener)(settings, concurrency)
    except BadInput:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and provider in _EXTRAS:
            raise missing_extra(f"The judge `{settings.name}`", provider) from None
        why = classify(error) or brief(error)
        raise BadInput(f"The judge `{settings.name}` can't be used. {why}") from error
    return backend
