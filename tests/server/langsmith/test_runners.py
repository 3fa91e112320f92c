"""The SDKs' test runners, each in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.sdk import sdk_environment
from support.services import npm_project

import gradewell as gw
from gradewell.records.trial import Status

SUITE = """
import pytest
from langsmith import testing as t

@pytest.mark.langsmith
@pytest.mark.parametrize("email, expected", [("你好", ["done"]), ("Meet?", ["schedule", "done"])])
def test_calls(email, expected):
    t.log_outputs({"calls": ["done"]})
    t.log_feedback(key="recall", score=1 / len(expected))
    assert expected == ["done"]

@pytest.mark.langsmith
def test_tone():
    t.log_inputs({"email": "Thanks"})
    t.log_reference_outputs({"tone": "warm"})

@pytest.mark.langsmith
def test_later():
    pytest.skip("not yet")
"""

VITEST = """
import { Client } from "langsmith";
import { evaluate } from "langsmith/evaluation";
import { traceable } from "langsmith/traceable";
import * as ls from "langsmith/vitest";
import { expect, test } from "vitest";

const shout = traceable(async (text) => text.toUpperCase(), { name: "shout", run_type: "tool" });

ls.describe("triage", () => {
  ls.test.each([
    { inputs: { text: "연차 a" }, referenceOutputs: { loud: "연차 A" } },
    { inputs: { text: "b" }, referenceOutputs: { loud: "wrong" } },
  ])("shouts", async ({ inputs, referenceOutputs }) => {
    const loud = await shout(inputs.text);
    ls.logOutputs({ loud });
    ls.logFeedback({ key: "length", score: loud.length });
    expect(loud).toBe(referenceOutputs.loud);
  });
});

test("evaluates", async () => {
  const client = new Client();
  const dataset = await client.createDataset("from js");
  const example = { dataset_id: dataset.id, inputs: { text: "a" }, outputs: { loud: "A" } };
  await client.createExamples([example]);
  await client.updateDataset({ datasetId: dataset.id, description: "changed" });
  const same = ({ outputs }) => ({ key: "same", score: outputs.loud === "A" });
  const target = async ({ text }) => ({ loud: await shout(text) });
  await evaluate(target, { data: "from js", evaluators: [same], experimentPrefix: "js", client });
  await client.awaitPendingTraceBatches();
}, 60_000);
"""


def run(command, server, folder=None, **settings):
    # The SDK names its experiment after xdist's run, and would take ours for its own.
    inherited = {name: value for name, value in os.environ.items() if "XDIST" not in name}
    environment = inherited | sdk_environment(server.url) | settings
    options = {"env": environment, "cwd": folder, "encoding": "utf-8", "timeout": 300}
    ran = subprocess.run(command, capture_output=True, **options)
    return ran.stdout + ran.stderr


def test_pytest_twice(server):
    Path("test_email.py").write_text(SUITE, encoding="utf-8")
    settings = {"LANGSMITH_TEST_SUITE": "Email: tools", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for _ in range(2):
        printed = run(
            [sys.executable, "-m", "pytest", "-p", "langsmith.pytest_plugin"], server, **settings
        )
        assert "1 failed, 2 passed, 1 skipped" in printed, printed
    second, first = gw.Experiment.all()
    suite = gw.Dataset.load("Email: tools")
    assert (len(suite), suite.version) == (4, 1)
    for experiment in (first, second):
        summary = experiment.summary()
        assert (experiment.record.state, summary.complete) == ("finished", True)
        assert experiment.record.dataset_version == 1
        assert summary.scores["pass"].mean == pytest.approx(2 / 3)
        assert summary.scores["recall"].mean == 0.75
        assert sorted(trial.status for trial in experiment) == [*[Status.DONE] * 3, Status.SKIPPED]
    assert gw.compare(first, second).as_dict()["scores"]["pass"]["difference"] == 0


def test_vitest_and_the_javascript_client(server, request):
    node_project = npm_project(request, "langsmith-js", ["langsmith@0.14", "vitest@4"])
    (node_project / "triage.test.mjs").write_text(VITEST, encoding="utf-8")
    command = [shutil.which("node"), "node_modules/vitest/vitest.mjs", "run", "--root", "."]
    printed = run(command, server, node_project, NO_COLOR="1")
    assert "1 failed | 2 passed" in printed, printed
    by_dataset = {each.record.dataset: each for each in gw.Experiment.all()}
    assert {each.record.state for each in by_dataset.values()} == {"finished"}
    scores = by_dataset["triage"].summary().scores
    assert (scores["pass"].mean, scores["length"].mean) == (0.5, 2.5)
    [trial] = by_dataset["from js"].trials()
    assert (trial.scores["same"].value, trial.measures.tool_calls) == (True, 1)
