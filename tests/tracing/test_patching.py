import sys
from types import SimpleNamespace

import pytest
from support.commands import write
from support.traced import trial_of

from gradewell.tracing import patching
from gradewell.tracing.patching import Hook, Patches


@pytest.fixture(autouse=True)
def _nothing_was_warned_of(monkeypatch):
    monkeypatch.setattr(patching, "_warned", set())


@pytest.mark.parametrize(
    "newer", [{}, {"send": lambda text, retries: text}, {"send": lambda text, *, retries=0: text}]
)
def test_patches_that_do_not_fit_are_all_undone_with_one_warning(newer, caplog):
    library, patches = SimpleNamespace(limit=1, **newer), Patches()

    for _ in range(2):
        with patches.fitting("mailer", "mail is not traced"):
            patches.replace(library, "limit", 2)
            patches.replace(library, "send", lambda text: None)

    assert vars(library) == {"limit": 1, **newer}
    (warning,) = caplog.messages
    assert "this version of mailer, so mail is not traced" in warning


def test_a_module_is_patched_when_it_is_imported(monkeypatch, project):
    monkeypatch.syspath_prepend(project)
    write("late_library.py", "LIMIT = 1")
    patches = Patches()
    hook = Hook(lambda module, patches: patches.replace(module, "LIMIT", 2), "")

    patches.when_imported({"late_library": hook})
    import late_library

    during = sys.modules.pop("late_library").LIMIT
    patches.undo()
    assert (during, late_library.LIMIT) == (2, 1)


def test_a_run_goes_on_when_a_library_has_changed(monkeypatch, caplog):
    monkeypatch.delattr("opentelemetry.trace.ProxyTracer._tracer")

    trials = [trial_of(lambda inputs: "answered") for _ in range(2)]

    assert [trial.outputs for trial in trials] == [{"output": "answered"}] * 2
    assert sum("opentelemetry.trace" in message for message in caplog.messages) == 1
