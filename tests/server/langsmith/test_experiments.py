"""Experiments that the SDK runs get gradewell's reports, and the other way round."""

import json
import logging
import time
from functools import partial
from pathlib import Path
from uuid import UUID, uuid4

import pytest
from langsmith.evaluation import evaluate_comparative
from langsmith.utils import LangSmithConflictError
from support.sdk import QUESTIONS, listed

import gradewell as gw
from gradewell.evaluators import exact_match

WRONG = "Who signs off?"


def knows_most(input):
    return {"answer": "Nobody" if input["question"] == WRONG else QUESTIONS[input["question"]]}


def knows_all(inputs):
    return {"answer": QUESTIONS[inputs["question"]]}


def correct(outputs, reference_outputs):
    return outputs["answer"] == reference_outputs["answer"]


def as_length(text):
    return {"key": "length", "score": len(text)}


def summary_of(results):
    return gw.Experiment.load(results.experiment_name).summary().as_dict()


def test_a_judged_run_then_a_better_prompt(client, caplog):
    rows = "".join(f"{q},{a},handbook\n" for q, a in QUESTIONS.items())
    Path("golden.csv").write_text("question,answer,source\n" + rows, encoding="utf-8")
    client.upload_csv("golden.csv", ["question"], ["answer"], name="qna")
    assert next(client.list_examples(dataset_name="qna")).metadata["source"] == "handbook"

    def judge(outputs, reference_outputs):
        passed = int(correct(outputs, reference_outputs))
        return {"key": "is_correct", "score": passed, "comment": "근거"}

    with caplog.at_level(logging.INFO, "gradewell.server"):
        before, after = (
            client.evaluate(target, data="qna", evaluators=[judge], max_concurrency=2)
            for target in (knows_most, knows_all)
        )
    experiment = gw.Experiment.load(before.experiment_name)
    assert experiment.record.state == "finished"
    assert experiment.summary().complete
    assert summary_of(before)["scores"]["is_correct"]["mean"] == pytest.approx(2 / 3)
    assert {trial.scores["is_correct"].comment for trial in experiment} == {"근거"}
    assert f"compare?selectedSessions={before.experiment_id}" in caplog.text
    assert gw.Experiment.load("latest").name == after.experiment_name
    compared = gw.compare(before.experiment_name, after.experiment_name).as_dict()
    assert compared["scores"]["is_correct"]["fixed"] == 1

    experiment.export("out.jsonl")
    lines = [json.loads(line) for line in Path("out.jsonl").read_text("utf-8").splitlines()]
    assert [line["inputs"] for line in lines] == [{"question": q} for q in QUESTIONS]
    rescored = gw.score(experiment, [exact_match()], progress=False).summary().as_dict()
    assert rescored["scores"]["exact_match"]["mean"] == pytest.approx(2 / 3)
    assert rescored["scores"]["is_correct"]["graded"] == 3


async def test_async_scores_show(client, golden):
    async def target(inputs):
        return knows_most(inputs)

    results = await client.aevaluate(target, data="golden", evaluators=[correct], num_repetitions=2)
    deadline = time.monotonic() + 20  # the SDK does not wait for its own feedback
    while summary_of(results)["scores"].get("correct", {}).get("graded") != 6:
        assert time.monotonic() < deadline
        client.flush()
    assert summary_of(results)["scores"]["correct"]["pass_all"] == pytest.approx([2 / 3] * 2)


def test_a_target_that_raised_fails_and_an_evaluator_that_raised_grades_nothing(client, golden):
    def target(inputs):
        if inputs["question"] == WRONG:
            raise TimeoutError("no reply")
        return knows_all(inputs)

    def lenient(outputs):
        return True

    def brittle(inputs):
        if "年假" in inputs["question"]:
            raise ConnectionError("the judge is down")
        return 0.5

    def renamed(outputs):
        return as_length(outputs["answer"])

    def accuracy(outputs):
        return {"key": "answered", "score": sum("answer" in (each or {}) for each in outputs)}

    results = client.evaluate(
        target, data="golden", evaluators=[lenient, brittle, renamed], summary_evaluators=[accuracy]
    )
    summary = summary_of(results)
    assert (summary["trials"], summary["errors"]) == (3, 1)
    assert set(summary["scores"]) == {"lenient", "brittle", "length"}
    assert summary["scores"]["lenient"]["mean"] == pytest.approx(2 / 3)
    assert summary["scores"]["brittle"]["ungraded"] == 1
    loaded = gw.Experiment.load(results.experiment_name).results()
    assert loaded.error_kinds == {"TimeoutError": 1}
    assert [(each.key, each.value) for each in loaded.summary_scores] == [("answered", 2)]
    project = client.read_project(project_name=results.experiment_name, include_stats=True)
    assert (project.run_count, project.error_rate) == (3, pytest.approx(1 / 3))
    assert project.feedback_stats["brittle"]["errors"] == 1
    assert project.session_feedback_stats["answered"]["avg"] == 2
    assert project.metadata["dataset_splits"] == ["base"]


def test_peoples_feedback_is_a_label_and_scores_follow_changes(client, golden):
    results = client.evaluate(knows_most, data="golden", evaluators=[correct])
    runs = [row["run"] for row in results]
    for run in runs:
        client.create_feedback(run.id, "correct", score=0)
    experiment = gw.Experiment.load(results.experiment_name)
    assert summary_of(results)["scores"]["correct"]["mean"] == pytest.approx(2 / 3)
    assert [label.value for _, label in experiment.results().labels] == [0, 0, 0]
    stats = client.read_project(project_name=experiment.name, include_stats=True).feedback_stats
    assert stats["correct"]["avg"] == pytest.approx(2 / 3)

    given = list(client.list_feedback(run_ids=[r.id for r in runs], feedback_source_type=["model"]))
    client.update_feedback(next(each.id for each in given if not each.score), score=True)
    assert summary_of(results)["scores"]["correct"]["mean"] == 1
    client.delete_feedback(given[0].id)
    assert summary_of(results)["scores"]["correct"]["ungraded"] == 1
    for each in client.list_feedback(run_ids=[run.id for run in runs]):
        client.delete_feedback(each.id)
    assert summary_of(results)["scores"] == {}
    assert experiment.results().labels == []


def test_each_side_reads_and_grades_the_others_work(client):
    data = [{"inputs": {"question": q}, "outputs": {"answer": a}} for q, a in QUESTIONS.items()]
    dataset = gw.Dataset.save(data, name="ours")
    gw.Dataset.save(data, name="twin")
    ours = gw.evaluate(knows_most, data=dataset, evaluators=[correct], progress=False)
    ids = [[each.id for each in client.list_examples(dataset_name=n)] for n in ("ours", "twin")]
    assert len({*ids[0], *ids[1]}) == 6

    theirs = client.evaluate(knows_all, data="ours", evaluators=[correct])
    assert gw.compare(ours, theirs.experiment_name).as_dict()["scores"]["correct"]["fixed"] == 1
    data[0]["outputs"] = {"answer": "corrected"}
    gw.Dataset.save(data, name="ours")
    assert [each.id for each in client.list_examples(dataset_name="ours")] == ids[0]

    def again(outputs, reference_outputs):
        return correct(outputs, reference_outputs)

    client.evaluate(ours.name, evaluators=[again])
    client.flush()
    scores = ours.summary().as_dict()["scores"]
    assert scores["again"]["mean"] == scores["correct"]["mean"] == pytest.approx(2 / 3)
    read = client.read_project(project_id=ours.id, include_stats=True)
    assert read.feedback_stats["correct"]["avg"] == pytest.approx(2 / 3)
    results = partial(
        client.datasets.experiment_runs.query,
        str(read.reference_dataset_id),
        experiment_ids=[str(read.id)],
        selects=["REFERENCE_EXAMPLE_ID"],
    )
    rows = listed(results())
    assert [UUID(row.runs[0].reference_example_id) for row in rows] == ids[0]
    [score] = client.list_feedback(run_ids=[rows[2].runs[0].id], feedback_key=["correct"])
    assert client.read_feedback(score.id).score is False
    failing = {str(read.id): ['and(eq(feedback_key, "correct"), eq(feedback_score, 0))']}
    [row] = listed(results(filters=failing))
    assert row.inputs == {"question": WRONG}
    assert client.get_test_results(project_name=ours.name)["feedback.correct"].sum() == 2
    with pytest.raises(LangSmithConflictError, match="gradewell ran experiments"):
        client.delete_dataset(dataset_name="ours")


def test_pairwise_verdicts_stay_out_of_the_scores(client, golden):
    names = [client.evaluate(t, data="golden").experiment_name for t in (knows_most, knows_all)]

    def preferred(runs, example):
        scores = {run.id: int(run.outputs == example.outputs) for run in runs}
        return {"key": "preferred", "scores": scores}

    evaluate_comparative(names, [preferred], client=client)
    client.flush()
    verdicts = list(client.list_feedback(feedback_key=["preferred"]))
    assert sorted(each.score for each in verdicts) == [0, 1, 1, 1, 1, 1]
    assert len({each.feedback_group_id for each in verdicts}) == 3
    assert gw.Experiment.load(names[0]).summary().scores == {}


def test_a_trial_keeps_the_reference_that_it_was_run_on(client, golden):
    examples = list(client.list_examples(dataset_id=golden.id))
    client.update_example(examples[0].id, outputs={"answer": "20일"})
    results = client.evaluate(knows_all, data=examples, evaluators=[correct])
    experiment = gw.Experiment.load(results.experiment_name)
    assert experiment.trials()[0].reference_outputs == {"answer": "15일"}
    assert experiment.record.dataset_version == 1


def test_a_script_may_send_feedback_then_the_run_then_the_example(client, golden):
    project = client.create_project("by hand", reference_dataset_id=golden.id)
    run_id, example_id = uuid4(), uuid4()
    client.create_feedback(run_id, "good", score=1)
    client.create_run("agent", {}, "chain", id=run_id, project_name="by hand")
    client.update_run(run_id, outputs={"answer": "yes"}, reference_example_id=example_id)
    client.create_example({"question": "New?"}, dataset_id=golden.id, example_id=example_id)
    experiment = gw.Experiment.load(str(project.id))
    [trial] = experiment.trials()
    assert (trial.example_id, trial.scores["good"].value) == (str(example_id), 1)
    assert experiment.record.state == "finished"
    client.delete_dataset(dataset_id=golden.id)
    assert gw.Experiment.all() == []


def test_an_abandoned_experiment_stops_showing_as_running(client, golden, monkeypatch):
    runner = {"__ls_runner": "py_sdk_evaluate"}
    client.create_project("killed", reference_dataset_id=golden.id, metadata=runner)
    assert gw.Experiment.load("killed").record.state == "running"
    monkeypatch.setattr("gradewell.store.locks._SILENT_SECONDS", 0)
    experiment = gw.Experiment.load("killed")
    assert experiment.record.state == "interrupted"
    assert experiment.summary().as_dict()["trials"] == 0


async def test_results_by_the_second_version(client, golden):
    results = client.evaluate(knows_most, data="golden", evaluators=[correct], num_repetitions=2)
    pages = client.datasets.experiment_runs.query(
        str(golden.id),
        experiment_ids=[str(results.experiment_id)],
        page_size=2,
        selects=["OUTPUTS"],
    )
    rows = [row async for row in pages]
    assert [(row.inputs["question"], len(row.runs)) for row in rows] == [(q, 2) for q in QUESTIONS]
    assert rows[2].runs[1].outputs == {"answer": "Nobody"}


def test_a_key_that_is_better_lower_is_compared_so(client, golden):
    client.create_feedback_config(
        "correct", feedback_config={"type": "continuous"}, is_lower_score_better=True
    )
    runs = [
        client.evaluate(t, data="golden", evaluators=[correct]) for t in (knows_most, knows_all)
    ]
    compared = gw.compare(*(each.experiment_name for each in runs)).as_dict()["scores"]["correct"]
    assert (compared["fixed"], compared["broken"]) == (0, 1)
