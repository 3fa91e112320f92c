import hashlib
import pickle
from pathlib import Path

import pytest
from support.replayed import agent, examples, is_open, run, script

import gradewell as gw
from gradewell.records.errors import BadInput
from gradewell.store.blobs.bundles import zstd
from gradewell.workspace.experiments import archive
from gradewell.workspace.insights.comparing import open_experiment

FILE = Path("baseline.gradewell")


@pytest.fixture
def exported(provider):
    def sometimes(question):
        return 1 / 0 if question == "door 2" else agent(f"{question} 서울")

    def parts(outputs):
        return {"length": len(outputs["output"]), "unsure": gw.Score(value=True, sure=False)}

    def size(outputs):
        return len(outputs)

    provider.script = script
    experiment = run(
        sometimes, None, [is_open, parts], summary_evaluators=[size], num_repetitions=2
    )
    experiment.export(FILE)
    return experiment


def test_it_holds_the_trials_traces_and_scores(exported):
    read = open_experiment(FILE)
    for ours, theirs in zip(exported.trials(), read.trials(), strict=True):
        theirs.example.revision = ours.example.revision
        assert ours == theirs
    before, after = (each.summary().as_dict() for each in (exported, read))
    assert all(before[name] == after[name] for name in ("scores", "summary_scores", "stability"))
    assert gw.compare(FILE, exported).scores["is_open"].difference == 0


def test_a_new_evaluator_of_traces_grades_a_baseline_from_the_file(exported):
    def two_calls(run) -> bool:
        return sum(child.run_type == "llm" for child in run.child_runs) == 2

    candidate = run(data=examples(), evaluators=[is_open, two_calls])
    result = gw.Gate(against=FILE).check(candidate)
    assert result.comparison.scores["two_calls"].baseline == pytest.approx(2 / 3)


def test_it_replaces_only_an_earlier_export(exported, tmp_path, monkeypatch):
    first = FILE.read_bytes()
    monkeypatch.setenv("GRADEWELL_STORE", str(tmp_path / "a colleague's"))
    exported.export(FILE)
    assert FILE.read_bytes() == first
    Path("notes.gradewell").write_text("mine")
    with pytest.raises(BadInput, match="not replaced"):
        exported.export("notes.gradewell")


def test_a_damaged_or_foreign_file_is_refused(exported, monkeypatch):
    class Payload:
        def __reduce__(self):
            return Path("ran").touch, ()

    whole = FILE.read_bytes()
    head = whole[: whole.index(b"\n") + 1]
    places = [*range(0, len(whole), 97), len(whole) - 1]
    frames = map(zstd.compress, (pickle.dumps(Payload()), b"{}\n", b"[1]\n", b""))
    for damaged in (
        *(whole[:place] for place in (len(head), *places)),
        *(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :] for place in places),
        whole + b"more",
        pickle.dumps(Payload()),
        *(head + frame + hashlib.sha256(frame).digest() for frame in frames),
    ):
        FILE.write_bytes(damaged)
        with pytest.raises(BadInput, match="is damaged"):
            open_experiment(FILE)
    assert not Path("ran").exists()
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    for other, words in (
        (whole.replace(b" 1\0", b" 2\0", 1), "newer gradewell"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (whole, "too large"),
    ):
        FILE.write_bytes(other)
        with pytest.raises(BadInput, match=words):
            run(replay=FILE)
