import subprocess
from pathlib import Path
from uuid import UUID

import pytest
from support.commands import read_lines, write
from support.examples import echo, examples, run, same

import gradewell as gw
from gradewell.evaluators import exact_match
from gradewell.store.datasets.catalog import all_datasets


def test_an_experiment_stays_as_it_was_after_its_file_changes():
    seen = []
    write("data/golden.csv", "question,answer,source\na,1,faq\nb,2,faq\n")
    first = run(seen.append, "data/golden.csv")
    write("data/golden.csv", "question,answer,source\nc,3,faq\nb,changed,faq\na,1,faq\n")
    second = run(echo, "data/golden.csv")

    assert sorted(seen, key=str) == [{"question": "a"}, {"question": "b"}]
    assert (first.record.dataset, first.record.dataset_version) == ("data/golden.csv", 1)
    assert [trial.reference_outputs["answer"] for trial in first] == ["1", "2"]
    assert [trial.reference_outputs["answer"] for trial in second] == ["3", "changed", "1"]
    assert [t.example_id for t in first] == [t.example_id for t in second][:0:-1]


def test_it_records_its_commit_settings_and_judge(provider):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "start"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    experiment = run(echo, 1, ["correctness"], judge="openai:gpt-4o", max_concurrency=2)
    summary = gw.Experiment.load(experiment.id).summary()
    assert (summary.git["commit"], summary.git["dirty"]) == (commit, False)
    assert summary.scores["correctness"].judge == "openai:gpt-4o"
    assert experiment.record.settings["max_concurrency"] == 2


def test_names_tags_and_deletion():
    first, second = run(echo, name="첫 실험"), run(echo, experiment_prefix="better")
    assert second.name.startswith("better-")
    first.tag("baseline")
    assert gw.Experiment.load("baseline").name == "첫 실험"
    second.tag("baseline")
    assert gw.Experiment.load("baseline").id == gw.Experiment.load("latest").id == second.id
    for taken in ("첫 실험", "baseline", "latest"):
        with pytest.raises(gw.BadInput, match="Choose another"):
            run(echo, name=taken)
    second.delete()
    assert [each.name for each in gw.Experiment.all()] == ["첫 실험"]
    assert len(first.trials()) == 3


def test_to_pandas_has_a_row_for_each_trial():
    frame = run(echo, 3, [same], num_repetitions=2).to_pandas()
    assert frame["feedback.same"].tolist() == [True] * 6
    assert frame["inputs.question"].tolist() == ["q0", "q0", "q1", "q1", "q2", "q2"]


def test_an_export_reads_back_as_the_same_experiment():
    def fails_once(inputs):
        return echo(inputs) if inputs["question"] != "q1" else 1 / 0

    original = run(fails_once, 3, [same, lambda: 0.5], num_repetitions=2)
    original.export("first.jsonl")
    again = gw.score("first.jsonl", progress=False)
    again.export("second.jsonl")
    assert read_lines("first.jsonl") == read_lines("second.jsonl")
    assert again.summary().scores == original.summary().scores


def test_resuming_runs_and_grades_only_what_is_missing():
    calls, graded, outage = [], [], Path("outage")
    outage.touch()

    def target(inputs):
        if outage.exists() and inputs["question"] == "q5":
            raise KeyboardInterrupt
        calls.append(inputs["question"])
        return echo(inputs)

    def flaky(metadata):
        if outage.exists() and metadata["n"] == 2:
            raise ConnectionError
        graded.append(metadata["n"])
        return True

    with pytest.raises(KeyboardInterrupt):
        run(target, 8, [flaky], name="night", max_concurrency=1)
    summary = gw.Experiment.load("night").summary()
    assert (summary.state, summary.trials, summary.missing) == ("interrupted", 5, 3)

    outage.unlink()
    summary = gw.evaluate(target, evaluators=[flaky], experiment="night").summary()
    assert calls == [f"q{n}" for n in range(8)]
    assert sorted(graded) == list(range(8))
    assert (summary.state, summary.complete, summary.scores["flaky"].graded) == (
        "finished",
        True,
        8,
    )


def test_resuming_an_edited_function_takes_force():
    def target(inputs):
        return 1

    experiment = run(target)

    def target(inputs):
        return 2

    with pytest.raises(gw.BadInput, match="has changed"):
        run(target, experiment=experiment)
    assert run(target, experiment=experiment, force=True).record.settings["target_changed"]


def test_a_running_experiment_can_be_read_but_not_resumed_or_deleted():
    def meddles(inputs):
        experiment = gw.Experiment.load("latest")
        for meddling in (experiment.delete, lambda: run(meddles, experiment=experiment)):
            with pytest.raises(gw.BadInput, match="still running"):
                meddling()
        return experiment.summary().state

    assert run(meddles, 1).trials()[0].outputs == {"output": "running"}


def test_rescoring_calls_no_target_and_the_newest_grader_speaks():
    calls = []
    experiment = run(lambda inputs: calls.append(1) or echo(inputs), 4, [same])

    def means():
        return {key: score.mean for key, score in experiment.summary().scores.items()}

    gw.score(experiment, [exact_match, gw.evaluator(lambda: False, key="same")], progress=False)
    assert means() == {"same": 0, "exact_match": 1}
    gw.score(experiment.name, [same], progress=False)
    assert means() == {"same": 1, "exact_match": 1}
    assert (len(calls), experiment.summary().scores["same"].graded) == (4, 4)


def test_a_rescoring_that_cannot_start_hides_no_earlier_score():
    experiment = run(echo, 2, [exact_match])
    with pytest.raises(gw.BadInput, match="reply"):
        gw.score(experiment, [exact_match(answer="reply")], progress=False)
    summary = experiment.summary()
    assert (summary.scores["exact_match"].mean, summary.state) == (1, "finished")


def test_corrected_references_make_a_new_experiment_with_the_same_traces():
    wrong = examples(4)
    wrong[0]["outputs"]["answer"] = "typo"
    original = run(gw.trace(echo), wrong, [same])
    corrected = gw.score(original, [same], data=examples(3)[::-1], progress=False)
    assert original.summary().scores["same"].mean == 0.75
    original.delete()
    assert (corrected.summary().scores["same"].mean, corrected.summary().trials) == (1, 3)
    root, child = corrected.trials()[0].spans
    assert (child.parent_id, child.outputs) == (root.id, {"answer": "q0"})
    with pytest.raises(gw.BadInput, match="No example"):
        gw.score(corrected, [same], data=[{"inputs": {"other": 1}}])


def test_a_call_written_for_langsmith_runs():
    golden = gw.Dataset.save([{"question": "a", "answer": "a"}], name="golden")
    [its] = all_datasets(golden.store)
    options = {"client": object(), "upload_results": False, "blocking": True}
    ran = gw.evaluate(lambda inputs: "a", UUID(its.id), ["exact_match"], **options)
    assert (ran.record.dataset, ran.summary().scores["exact_match"].mean) == ("golden", 1)


def test_an_export_never_replaces_its_own_examples(project):
    (project / "golden.csv").write_text(rows := "question,answer\na,b\n")
    ran = gw.evaluate(lambda inputs: "b", "golden.csv", ["exact_match"])
    with pytest.raises(gw.BadInput, match="another name"):
        ran.export(project / "golden.csv")
    assert (project / "golden.csv").read_text() == rows


def test_a_lone_text_parameter_gets_a_lone_input_of_any_name(capsys):
    def agent(question: str):
        return question

    data = [{"질문": "연차?", "정답": "연차?"}]
    assert gw.evaluate(agent, data, ["exact_match"]).summary().scores["exact_match"].mean == 1
    gw.evaluate(lambda question: "", data)
    said = " ".join(capsys.readouterr().err.split())
    assert "`질문` as `question`" in said and "stored ungraded" in said


@pytest.mark.parametrize("suffix", [".html", ".xml"])
def test_a_report_from_another_store_is_renewed_and_no_other_file_is(suffix):
    experiment = gw.evaluate(lambda inputs: "a", [{"question": "q"}], progress=False)
    experiment.export(f"elsewhere{suffix}")
    report = Path(f"elsewhere{suffix}").rename(f"report{suffix}")
    experiment.export(report)

    theirs = {".html": "<!doctype html><title>Shop</title>", ".xml": "<?xml ?>\n<testsuites>\n"}
    report = Path(f"theirs{suffix}")
    report.write_text(theirs[suffix])
    with pytest.raises(gw.BadInput, match="not an earlier export"):
        experiment.export(report)
