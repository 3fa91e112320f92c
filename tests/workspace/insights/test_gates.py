import pytest

import gradewell as gw

QUIET = {"progress": False}


def examples(size, **marks):
    return [
        {"inputs": {"n": n}, "outputs": {"n": n}, "metadata": {"must_pass": marks.get(f"n{n}", "")}}
        for n in range(size)
    ]


def wrong_on(*numbers):
    return lambda inputs: {"n": -1 if inputs["n"] in numbers else inputs["n"]}


def same(outputs, reference_outputs) -> bool:
    return outputs == reference_outputs


def test_a_missed_gate_raises_and_keeps_the_experiment():
    with pytest.raises(gw.GateMissed, match=r"same is 0\.5, below the minimum of 0\.9") as missed:
        gw.evaluate(wrong_on(0), examples(2), [same], gate=gw.Gate(min={"same": 0.9}), **QUIET)
    assert gw.Gate(min={"same": 0.5}).check(missed.value.experiment.name)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"min": {"sane": 0.9}}, "Did you mean `same`"),
        ({"against": "nothing"}, "no experiment `nothing`"),
        ({"against": "other data"}, "no example in common"),
        ({"against": "other score"}, "no score to compare with"),
        ({"stop_early": True}, "need a baseline"),
    ],
)
def test_a_bad_gate_is_refused_before_any_call(gate, message):
    gw.evaluate(wrong_on(), examples(9)[5:], [same], name="other data", **QUIET)
    gw.evaluate(wrong_on(), examples(3), [lambda outputs: True], name="other score", **QUIET)
    calls = []
    with pytest.raises(gw.BadInput, match=message):
        gw.evaluate(calls.append, examples(3), [same], gate=gw.Gate(**gate), **QUIET)
    assert not calls and len(gw.Experiment.all()) == 2


def test_keys_that_only_a_result_tells_are_checked_after_the_first_trial():
    def unannotated(outputs):
        return True

    def several(outputs):
        return [gw.Score("tone", 1), gw.Score("length", 1)]

    calls, options = [], {"gate": gw.Gate(min={"tone": 1}), "max_concurrency": 1, **QUIET}
    with pytest.raises(gw.BadInput, match="no score `tone`"):
        gw.evaluate(calls.append, examples(50), [unannotated], **options)
    assert len(calls) == 1
    assert gw.evaluate(wrong_on(), examples(3), [several], **options).summary().complete


def test_a_summary_score_can_be_gated():
    def f1(outputs):
        return 0.4

    with pytest.raises(gw.GateMissed, match=r"f1 is 0\.4"):
        gw.evaluate(wrong_on(), examples(2), [], [f1], gate=gw.Gate(min={"f1": 0.5}), **QUIET)


@pytest.mark.parametrize(
    ("marks", "passes"),
    [
        ({"n0": True}, False),
        ({"n0": "x"}, False),
        ({"n0": "X", "n1": "O"}, True),
        ({"n0": "no", "n1": "예"}, True),
    ],
)
def test_must_pass_is_read_as_people_mark_it(marks, passes):
    experiment = gw.evaluate(wrong_on(0), examples(3, **marks), [same], **QUIET)
    assert gw.Gate().check(experiment).passed == passes


def test_latest_is_the_experiment_before_the_run():
    gw.evaluate(wrong_on(), examples(14), [same], **QUIET)
    with pytest.raises(gw.GateMissed, match="more than the tolerance"):
        gw.evaluate(wrong_on(1, 2), examples(14), [same], gate=gw.Gate(against="latest"), **QUIET)
    with pytest.raises(gw.BadInput, match="its own baseline"):
        gw.Gate(against="latest").check("latest")


def test_compare_takes_experiments_names_tags_and_files(project):
    before = gw.evaluate(wrong_on(*range(8)), examples(14), [same], **QUIET)
    after = gw.evaluate(wrong_on(), examples(15)[::-1], [same], **QUIET)
    before.tag("baseline")
    before.export("before.jsonl")
    for baseline in (before, before.name, "baseline", "before.jsonl", project / "before.jsonl"):
        change = gw.compare(baseline, after).scores["same"]
        assert (change.verdict, change.fixed, change.pairs) == ("better", 8, 14)
    assert len(gw.Experiment.all()) == 2


def test_a_changed_evaluator_is_pointed_out():
    lenient = gw.evaluator(lambda outputs: True, key="same")
    sides = (gw.evaluate(wrong_on(), examples(2), [each], **QUIET) for each in (same, lenient))
    assert "evaluators of `same` differ" in gw.compare(*sides).candidates[0].notes[0]


@pytest.mark.parametrize(("kind", "passes"), [("class", True), (None, False)])
def test_only_declared_classes_may_change_freely(kind, passes):
    def run(name):
        topic = gw.evaluator(lambda outputs: outputs["topic"], key="topic", kind=kind)
        return gw.evaluate(lambda inputs: {"topic": name}, examples(5), [topic, answered], **QUIET)

    def answered(outputs):
        return bool(outputs)

    assert gw.Gate(against=run("좋음")).check(run("나쁨")).passed is passes


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_an_export_keeps_summary_scores(tmp_path, suffix):
    def wrong(outputs):
        return gw.Score(value=sum(each["n"] < 0 for each in outputs), lower_is_better=True)

    def run(*numbers):
        return gw.evaluate(wrong_on(*numbers), examples(20), [same], [wrong], **QUIET)

    run(0).export(path := tmp_path / f"baseline.{suffix}")
    assert gw.Gate(against=path).check(run())
    assert "wrong went from 1 to 2" in gw.Gate(against=path).check(run(0, 1)).why_missed()


@pytest.mark.parametrize("data", [None, examples(200)])
def test_the_export_of_an_unfinished_run_passes_no_gate(tmp_path, data):
    baseline = gw.evaluate(wrong_on(*range(200)), examples(200), [same], **QUIET)
    gate = gw.Gate(against=baseline, stop_early=True)
    stopped = gw.evaluate(wrong_on(), examples(200), [same], gate=gate, **QUIET)
    stopped.export(path := tmp_path / "part.jsonl")
    scored = gw.score(path, [same], data=data, **QUIET)
    assert "interrupted" in gw.Gate(min={"same": 0.9}).check(scored).why_missed()


@pytest.mark.parametrize("name", ["", ":rows"])
def test_a_baseline_is_never_run_as_code(tmp_path, name):
    (path := tmp_path / "baseline.py").write_text("raise SystemExit")
    with pytest.raises(gw.BadInput, match="not an export"):
        gw.Gate(against=f"{path}{name}")
