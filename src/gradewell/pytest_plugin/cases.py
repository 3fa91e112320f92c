"""A marked test as an example, with an identity that is the same in every run."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest

from gradewell.evaluators.fields import reference_fields
from gradewell.records.example import TEST_CASE, Example
from gradewell.records.values import Fields, as_fields, canonical, digest, storable
from gradewell.store.location import project_folder

ENVIRONMENT = "environment"

_ADDRESS = re.compile(rb" at 0x[0-9a-fA-F]+")
_PLUGINS_PARAMETERS = ("anyio_backend", "event_loop_policy", "_")


def examples_of(
    config: pytest.Config, marked: dict[pytest.Item, pytest.Mark]
) -> Iterator[tuple[pytest.Item, Example]]:
    """A case is identified by its parameters' values. pytest's ids, such as `case0`, can shift."""
    # With no configuration file, pytest's root depends on the arguments that it was given.
    root = config.rootpath if config.inipath else project_folder()
    file_name = cache(lambda path: _relative(path, root))
    seen: Counter[str] = Counter()
    for item in sorted(marked, key=lambda item: item.nodeid):
        classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
        name = getattr(item, "originalname", item.name)
        test = storable("::".join([file_name(item.path), *classes, name]))
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        example = _from_parameters(parameters)
        example.metadata |= as_fields(_metadata_of(marked[item])) | {"test": test}
        identity = TEST_CASE + test
        if parameters:
            plugins = as_fields({k: v for k, v in parameters.items() if _is_from_plugin(k)})
            values = canonical([example.inputs, example.outputs, plugins])
            identity += f"[{digest(_ADDRESS.sub(b'', values))[:12]}]"
        seen[identity] += 1
        example.id = identity if seen[identity] == 1 else f"{identity}{seen[identity]}"
        yield item, example


def factory_of(mark: pytest.Mark) -> object:
    """What makes the test's environment, or None. A text such as "staging" is only metadata."""
    return given if callable(given := mark.kwargs.get(ENVIRONMENT)) else None


def _metadata_of(mark: pytest.Mark) -> Fields:
    factory = factory_of(mark)
    return {k: v for k, v in mark.kwargs.items() if k != ENVIRONMENT or factory is None}


def _from_parameters(parameters: Fields) -> Example:
    """Parameters are the inputs. One that is an `Example` adds its own parts."""
    plain = {name: value for name, value in parameters.items() if not _is_from_plugin(name)}
    given = [plain.pop(name) for name in list(plain) if isinstance(plain[name], Example)]
    example = Example(as_fields(plain))
    example.outputs = reference_fields(example.inputs)
    for other in given:
        example.inputs |= as_fields(other.inputs)
        example.outputs |= as_fields(other.outputs)
        example.metadata |= as_fields(other.metadata)
        example.splits += other.splits
    return example


def _is_from_plugin(parameter: str) -> bool:
    return parameter.startswith(_PLUGINS_PARAMETERS)


def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root) if path.drive == root.drive else path).as_posix()
