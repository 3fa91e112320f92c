"""A run's progress on stderr: a bar on a terminal, or an occasional line in a log."""

import threading
from typing import Self

from gradewell.records.trial import Status, Trial
from gradewell.reports.terminal import err, safe

_KEYS_SHOWN = 3
_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_FRAMES = 0.2


class Progress:
    """A progress display. `note` only counts, and a thread draws, so trials are not slowed."""

    def __init__(self, total: int | None, *, quiet: bool = False) -> None:
        self._total = total
        self._finished = 0
        self._errors = 0
        self._values: dict[str, list[float]] = {}
        """By key: the sum of the values, their count, and how many are neither 0 nor 1."""
        self._console = err()
        self._over = threading.Event()
        draw = self._draw_bar if self._console.is_terminal else self._write_lines
        self._thread = None if quiet else threading.Thread(target=draw, daemon=True)

    def __enter__(self) -> Self:
        if self._thread:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._thread:
            self._thread.join()

    def note(self, trial: Trial) -> None:
        self._finished += 1
        self._errors += trial.status is Status.FAILED
        for key, score in trial.scores.items():
            if isinstance(value := score.value, (int, float)):
                tally = self._values.get(key) or self._values.setdefault(key, [0.0, 0, 0])
                tally[0] += value
                tally[1] += 1
                tally[2] += value not in (0, 1)

    def _words(self) -> str:
        parts = [f"{self._finished:,}" + ("" if self._total is None else f"/{self._total:,}")]
        for key, (total, count, fractional) in list(self._values.items())[:_KEYS_SHOWN]:
            parts.append(f"{key} {total / max(count + (0 if fractional else self._errors), 1):.2f}")
        return "  ".join(parts + ([f"errors {self._errors:,}"] if self._errors else []))

    def _write_lines(self) -> None:
        written = 0
        while not self._over.wait(_SECONDS_BETWEEN_LINES):
            if written != (written := self._finished):
                self._console.print(safe(self._words()))

    def _draw_bar(self) -> None:
        if self._over.wait(_SECONDS_BETWEEN_FRAMES):
            return
        from rich import progress, table

        words = table.Column(no_wrap=True)
        with progress.Progress(
            progress.BarColumn(24),
            progress.TextColumn("{task.description}", markup=False, table_column=words),
            console=self._console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task("", total=self._total)
            while not self._over.wait(_SECONDS_BETWEEN_FRAMES):
                line = safe(self._words(), max(self._console.width - 28, 10)).plain
                bar.update(task, completed=self._finished, description=line, refresh=True)
