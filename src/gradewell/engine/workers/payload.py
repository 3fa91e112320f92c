"""Serializes the target for another process."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

import cloudpickle

from gradewell.engine.options import TEARDOWN_SECONDS, RunOptions
from gradewell.engine.targets import LoadedTarget, as_target
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.files.modules import attribute, load_module
from gradewell.files.own_code import own_modules
from gradewell.integrations.adapters import ADAPTERS
from gradewell.integrations.replay.offline import going_offline, placeholders
from gradewell.models.prices import own
from gradewell.records.errors import BadInput, describe
from gradewell.tracing.prompt_scope import PromptScope


@dataclass(frozen=True)
class _Global:
    """The name of an object in a module, which a worker imports."""

    file: str
    name: str


@dataclass(frozen=True)
class TargetPayload:
    pickled: bytes
    """The run's options, the evaluators that need an open environment, and the arguments of
    `as_target`. They can be unpickled only once the user's modules can be imported."""
    is_for_cluster: bool
    folder: str
    search_path: list[str]
    sources: dict[str, bytes]
    """The user's loaded modules under `folder`, for a machine that lacks them."""
    prices: tuple[own.OwnPrice, ...]
    seconds_to_end: float
    """How long a worker may take to tear its environments down."""
    offline_keys: list[str] | None
    """The variables that need a placeholder, if the run is offline."""
    prompts: PromptScope
    """Apart from the options, since unpickling those may import the code that loads a prompt."""

    @classmethod
    def of(
        cls, target: LoadedTarget, options: RunOptions, live: Sequence[BoundEvaluator] = ()
    ) -> "TargetPayload":
        given, node, parameters = target.origin
        folder, is_for_cluster = Path.cwd(), options.cluster is not None
        files = {module: _from(folder, path) for module, path in own_modules()}
        try:
            pickled = cloudpickle.dumps((options, live, _portable(given, files), node, parameters))
        except Exception as error:
            also = "" if options.environment is None else ", its environment or an evaluator"
            raise BadInput(
                f"The target{also} can't be sent to a worker ({describe(error)}). "
                'Put it in a module of its own, and name it as "file.py:name".'
            ) from error
        inside = [Path(file) for file in files.values() if not Path(file).is_absolute()]
        sources = {path.as_posix(): path.read_bytes() for path in inside if path.is_file()}
        installed = (sys.prefix, sys.base_prefix) if is_for_cluster else ()
        entries = [each for each in sys.path if not each.startswith(installed)]
        search_path = [_from(folder, Path(each).absolute()) for each in entries]
        seconds = 0.0 if options.environment is None else TEARDOWN_SECONDS
        keys = placeholders() if options.offline else None
        place = is_for_cluster, str(folder), search_path, sources
        return cls(pickled, *place, own.current(), seconds, keys, options.prompts)

    @contextmanager
    def opened(self) -> Iterator[tuple[LoadedTarget, RunOptions, Sequence[BoundEvaluator]]]:
        """Load it in the project's folder if this machine has the same code, else in a copy."""
        offline = nullcontext() if self.offline_keys is None else going_offline(self.offline_keys)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as spare, offline:
            os.chdir(self.folder if self._is_here() else self._unpacked(Path(spare)))
            sys.path[:0] = [str(Path(each).absolute()) for each in self.search_path]
            own.adopt(self.prices)
            if self.is_for_cluster:
                from dotenv import load_dotenv

                load_dotenv(".env", encoding="utf-8-sig")
            with self.prompts.preparing():
                options, live, given, node, parameters = cloudpickle.loads(self.pickled)
                if isinstance(given, _Global):
                    given = attribute(load_module(given.file), given.name, given.file)
                target = as_target(given, node=node, parameters=parameters)
            yield target, replace(options, prompts=self.prompts), live

    def _is_here(self) -> bool:
        files = ((Path(self.folder, name), source) for name, source in self.sources.items())
        is_same = all(path.is_file() and path.read_bytes() == source for path, source in files)
        return is_same and Path(self.folder).is_dir()

    def _unpacked(self, folder: Path) -> Path:
        for name, source in self.sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)
        return folder


def _portable(given: object, files: dict[ModuleType, str]) -> object:
    """The target itself, or its name in a module if it is a framework's or can't be pickled."""
    if not any(adapt(given) for adapt in ADAPTERS):
        with suppress(Exception):
            cloudpickle.dumps(given)
            return given
    for module, file in files.items():
        for name, value in list(vars(module).items()):
            if value is given:
                return _Global(file, name)
    return given


def _from(folder: Path, path: Path) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
