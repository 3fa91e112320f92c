"""A server's playground: loads its targets, starts tries, and finds them again."""

import re
import shutil
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gradewell.engine.file_reads import version_of
from gradewell.playground.baselines import Start
from gradewell.playground.jobs import LOCK, ORDER, REPORT, Job, JobState, Launcher
from gradewell.playground.order import Order
from gradewell.playground.parameters import Parameter, parameter_of
from gradewell.playground.setup import Setup, resolved
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.ids import new_id
from gradewell.records.translation import _, ngettext
from gradewell.records.values import Fields, fingerprint
from gradewell.store.database import Store
from gradewell.store.locks import take_lock

_FOLDER = "playground"
_TRY_ID = re.compile("[0-9a-f]{20}")
_TRIES_KEPT = 200
_SECONDS_TO_LOAD = 120
_LIMITS = ("timeout", "max_steps", "max_turns", "max_concurrency")
_MOST_CONCURRENCY = 16


@dataclass(frozen=True)
class Try:
    job: Job
    order: Order
    state: JobState
    report: Fields

    @classmethod
    def of(cls, job: Job) -> "Try | None":
        stored, state = job.read(ORDER).get("try"), job.state()
        return cls(job, Order.from_dict(stored), state, job.read(REPORT)) if stored else None

    @property
    def is_running(self) -> bool:
        return self.state in ("running", "stopping")


@dataclass(frozen=True)
class Description:
    """What loading a target showed."""

    parameters: list[Parameter]
    root: Path
    files: dict[str, str]
    """The hash of each that it read, by its path from `root`."""


class Playground:
    def __init__(self, store: Store, setup: Setup) -> None:
        self.store, self.setup = store, setup
        self._launcher = Launcher(store, setup.judge)
        self.close = self._launcher.close

    def reference_of(self, name: str) -> str:
        if name not in self.setup.targets:
            raise NotFound(_("This server runs no agent named `%(name)s`.", name=name[:80]))
        return self.setup.targets[name]

    def loading(self, name: str, start: Start) -> Job:
        """The job that loads the target. It may not have been started."""
        manifest = start.manifest
        key = fingerprint(manifest.folder, manifest.node, manifest.parameters)
        return Job(self._folder(name) / f"load-{key[:16]}")

    def load(self, name: str, start: Start, *, again: bool = False) -> None:
        """Start loading it, unless this server has done so since its files last changed."""
        job = self.loading(name, start)
        if not again and self._is_current(job):
            return
        job.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as locks:
            if take_lock(job.folder / LOCK, locks) and (again or not self._is_current(job)):
                order = {"manifest": start.manifest, "launch": self.setup.launch}
                self._launcher.start(job, order, _SECONDS_TO_LOAD, locks)

    def description(self, name: str, start: Start) -> Description | None:
        """None until it has loaded. Its parameters have the baseline's values."""
        job = self.loading(name, start)
        if job.state() != "done" or not (report := job.read(REPORT)).get("done"):
            return None
        given = start.manifest.parameters
        found = {each["name"]: Parameter(**each) for each in report["parameters"]}
        # A graph may read its configuration without declaring it.
        for key, value in given.items():
            if (own := parameter_of(key, value)) is None and value is not None:
                found.pop(key, None)
            elif key in found:
                found[key] = replace(found[key], value=value)
            elif own and key not in report["withheld"]:
                found[key] = own
        return Description(list(found.values()), Path(report["root"]), report["files"])

    def start(self, name: str, start: Start, order: Order) -> Job:
        if not 0 < order.max_cost <= self.setup.max_cost:
            most = f"{self.setup.max_cost:g}"
            raise BadInput(_("The cap must be above $0, and at most $%(most)s.", most=most))
        order = replace(order, limits=self._limits(start))
        job = Job(self._folder(name) / f"{time.time_ns() // 1000:014x}{new_id()[-6:]}")
        with ExitStack() as locks:
            self._take_a_place(locks)
            job.folder.mkdir(parents=True)
            take_lock(job.folder / LOCK, locks)
            given = {"manifest": start.manifest, "evaluators": list(self.setup.evaluators)}
            seconds = 60 * self.setup.max_minutes
            self._launcher.start(job, given | {"try": asdict(order)}, seconds, locks)
        for old in self._jobs(name)[_TRIES_KEPT:]:
            if not old.is_running:
                shutil.rmtree(old.folder, ignore_errors=True)
        return job

    def find(self, name: str, try_id: str) -> Try:
        found = _TRY_ID.fullmatch(try_id) and Try.of(Job(self._folder(name) / try_id))
        if not found:
            raise NotFound(_("This server has no such try. Its experiment may still be listed."))
        return found

    def tries(self, name: str, most: int) -> list[Try]:
        """The newest first."""
        return list(filter(None, map(Try.of, self._jobs(name)[:most])))

    def _jobs(self, name: str) -> list[Job]:
        folders = sorted(self._folder(name).glob("*"), reverse=True)
        return [Job(each) for each in folders if _TRY_ID.fullmatch(each.name)]

    def _folder(self, name: str) -> Path:
        file, attribute = resolved(self.reference_of(name), Path(self.setup.folder))
        return self.store.local_folder(_FOLDER) / fingerprint(str(file), attribute)[:16]

    def _is_current(self, job: Job) -> bool:
        report = job.read(REPORT)
        return job.read(ORDER).get("launch") == self.setup.launch and all(
            version_of(Path(report["root"], name)).hash == known
            for name, known in report.get("files", {}).items()
        )

    def _take_a_place(self, locks: ExitStack) -> None:
        folder, places = self.store.local_folder(_FOLDER), self.setup.tries_at_once
        if not any(take_lock(folder / f"place-{n}", locks, timeout=0.02) for n in range(places)):
            raise Conflict(
                ngettext(
                    "This server runs %(num)s try at a time. Wait for it to end, or stop it.",
                    "This server runs %(num)s tries at a time. Wait for one to end, or stop one.",
                    places,
                )
            )

    def _limits(self, start: Start) -> Fields:
        """The baseline's, which are only numbers."""
        settings = start.record.settings if start.record else {}
        limits = {x: settings[x] for x in _LIMITS if isinstance(settings.get(x), int | float)}
        limits["max_concurrency"] = min(limits.get("max_concurrency", 4), _MOST_CONCURRENCY)
        return limits | {"max_unpriced_calls": self.setup.max_unpriced_calls}
