"""`gradewell serve`"""

import os
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Annotated

from cyclopts import Group, Parameter

from gradewell.playground.setup import Setup, named_targets
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note

_MOST_WORKERS = 64


@Parameter(name="*", group=Group("Playground", sort_key=1))
@dataclass(frozen=True)
class PlaygroundOptions:
    target: list[str] | None = None
    """`[NAME=]file.py:name` of an agent that the playground may run. Can be repeated."""
    evaluators: Annotated[list[str] | None, Parameter(name=["--evaluator", "-e"])] = None
    """Grade tries with this. Default: those of the baseline, if it was run on this machine."""
    judge: str | None = None
    """The judge of tries. Default: the baseline's."""
    environment: str | None = None
    """`file.py:name` of each trial's environment. Default: the baseline's."""
    user: str | None = None
    """The simulated user. Default: the baseline's."""
    data: str | None = None
    """The only examples to run: a file, or a stored dataset. Default: the baseline's."""
    max_cost: float = Setup.max_cost
    """The highest cap that a try may have, in US dollars."""
    max_unpriced_calls: int = Setup.max_unpriced_calls
    """Stop a try after this many model calls whose price is unknown."""
    max_minutes: float = Setup.max_minutes
    """Stop a try after this long."""
    tries_at_once: int = Setup.tries_at_once
    """The most tries in progress, over all server processes."""

    def setup(self) -> Setup:
        """It stores the examples of --data, and imports no target."""
        from gradewell.workspace.datasets.sources import as_dataset

        if not self.target and self != _NO_PLAYGROUND:
            raise BadInput("Those options are for the playground. Name its agent with --target.")
        setup = Setup(
            named_targets(self.target or ()),
            self.evaluators or (),
            self.judge,
            self.environment,
            self.user,
            max_cost=self.max_cost,
            max_unpriced_calls=self.max_unpriced_calls,
            max_minutes=self.max_minutes,
            tries_at_once=self.tries_at_once,
        )
        return replace(setup, dataset=as_dataset(self.data).name) if self.data else setup


_NO_PLAYGROUND = PlaygroundOptions()


def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    workers: int = 1,
    retention: Annotated[str | None, Parameter(env_var="GRADEWELL_RETENTION")] = None,
    playground: PlaygroundOptions = _NO_PLAYGROUND,
) -> None:
    """Serve the web pages, the LangSmith-compatible API and OTLP.

    Args:
        host: The address to listen on. All but localhost need keys: see `gradewell keys`.
        port: The port to listen on, or 0 for any free port.
        workers: The number of server processes.
        retention: Delete projects' traces at this age, such as 30d. Default: keep them all.
    """
    os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)  # another program's, and read at import
    from gradewell.models.prices import prepare_prices
    from gradewell.server import running
    from gradewell.store.database import open_store
    from gradewell.store.keys import list_keys
    from gradewell.workspace.projects.retention import Retention

    if not 1 <= workers <= _MOST_WORKERS:
        raise BadInput(f"--workers is a number from 1 to {_MOST_WORKERS}.")
    setup = playground.setup()
    prepare_prices()
    with running.listen(host, port) as listener:
        store = open_store()
        limit = Retention(store, retention) if retention else None
        keys, origin = list_keys(store), running.origin_of(listener)
        note(f"gradewell is at {origin}", "bold")
        note(f"  LangSmith SDK   LANGSMITH_ENDPOINT={running.sdk_endpoint(origin)}", "")
        note(f"  OpenTelemetry   OTEL_EXPORTER_OTLP_ENDPOINT={origin}", "")
        note(f"  Store           {store.address}", "")
        if setup.targets:
            note(f"  Playground      {origin}/playground", "")
        if any(key.revoked_at is None for key in keys):
            note("Every request needs a key. Ctrl-C stops the server.")
        elif keys or running.is_public(listener):
            note("Every request needs a key, but there is no active key.", "yellow")
            note("Run `gradewell keys create NAME`. No restart is needed.", "yellow")
        else:
            note("Only this machine can connect, and it needs no key. Ctrl-C stops the server.")
        for line in limit.plan() if limit else ():
            note(line, "yellow")
        with suppress(KeyboardInterrupt), limit.in_background() if limit else nullcontext():
            running.run(listener, workers, setup)
