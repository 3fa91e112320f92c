"""A test's trial on its way to the recorder."""

import pickle
from base64 import b64decode, b64encode
from dataclasses import dataclass

from gradewell.pytest_plugin.graders import Use
from gradewell.records.cassette import Cassette
from gradewell.records.trial import Trial

PASS = "pass"
"""The key of a test's own verdict."""

ON_REPORT = "gradewell_trial"
"""The attribute of pytest's report that carries the payload."""


@dataclass(slots=True)
class TrialPayload:
    trial: Trial
    uses: dict[str, Use]
    """The evaluator that gave each score, by key."""
    cassettes: dict[str, Cassette]
    """By part."""

    def packed(self) -> str:
        """As text, which xdist can send with a report."""
        return b64encode(pickle.dumps(self)).decode()

    @staticmethod
    def unpacked(text: str) -> "TrialPayload":
        payload: TrialPayload = pickle.loads(b64decode(text))
        return payload
