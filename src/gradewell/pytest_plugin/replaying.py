"""`--gradewell-replay` and `--gradewell-offline`."""

from contextlib import ExitStack

import pytest

from gradewell.records.errors import GradewellError, describe
from gradewell.workspace.runs.replay import offline_if, open_baseline


class Replaying:
    """The baseline of a session. Made before `conftest.py` is read, which may create a client."""

    def __init__(self, config: pytest.Config, source: str | None, *, offline: bool) -> None:
        if source is None:
            raise pytest.UsageError("--gradewell-offline needs a baseline: add --gradewell-replay.")
        try:
            self.baseline = open_baseline(source)
            self.note = self.baseline.check(offline=offline)
        except GradewellError as error:
            raise pytest.UsageError(describe(error)) from error
        self.offline = offline
        config.add_cleanup((stack := ExitStack()).close)
        stack.enter_context(offline_if(offline, self.baseline))
