"""Requests that give annotations of every kind, and what a user then reads back.

It uses only HTTP and public names, so that it also runs with an earlier release.
"""

from itertools import count
from uuid import UUID

import gradewell as gw

API = "/api/v1"
START = "2026-01-05T10:00:00Z"
DATASET, SDK, SCRIPT, SHOP, LATE, CHILD, PAIR = (str(UUID(int=n)) for n in range(1, 8))
EXAMPLES, TRIALS, SCRIPTED, TRACES = (
    [str(UUID(int=first + n)) for n in range(3)] for first in (100, 200, 300, 400)
)
MODEL, KIM = {"type": "model"}, {"type": "api", "metadata": {"user": "김"}}


def post(http, path, body):
    http.post(API + path, json=body).raise_for_status()


def run(identity, session, **more):
    times = {"start_time": START, "end_time": "2026-01-05T10:00:01Z"}
    values = {"inputs": {"question": "연차?"}, "outputs": {"answer": "15일"}}
    head = {"id": identity, "name": "agent", "run_type": "chain", "session_id": session}
    return head | times | values | more


def label(http, span_id, verdict, name):
    form = {"verdict": verdict, "name": name, "note": "페이지에서"}
    assert http.post(f"/traces/{span_id}/label", data=form).status_code == 303


def send_all(http):
    numbers = count(1000)

    def say(run_id, key, source=None, **fields):
        number = next(numbers)
        head = {"id": str(UUID(int=number)), "run_id": run_id, "key": key}
        head["created_at"] = f"2026-01-05T11:00:00.{number}Z"
        post(http, "/feedback", head | {"feedback_source": source} | fields)

    post(http, "/datasets", {"id": DATASET, "name": "golden"})
    for n, example in enumerate(EXAMPLES):
        post(http, "/examples", {"id": example, "dataset_id": DATASET, "inputs": {"n": n}})
    config = {"feedback_config": {"type": "continuous", "min": 0, "max": 5}}
    post(
        http, "/feedback-configs", {"feedback_key": "anger", "is_lower_score_better": True} | config
    )
    on_dataset = {"reference_dataset_id": DATASET}
    by_evaluate = {"extra": {"metadata": {"__ls_runner": "py_sdk_evaluate"}}}
    post(http, "/sessions", {"id": SDK, "name": "sdk"} | on_dataset | by_evaluate)
    post(http, "/sessions", {"id": SCRIPT, "name": "script"} | on_dataset)
    post(http, "/sessions", {"id": SHOP, "name": "shop"})
    say(SCRIPTED[0], "good", score=True)  # before its span
    for session, ids in ((SDK, TRIALS), (SCRIPT, SCRIPTED)):
        for identity, example in zip(ids, EXAMPLES, strict=True):
            post(http, "/runs", run(identity, session, reference_example_id=example))
    for identity in TRACES:
        post(http, "/runs", run(identity, SHOP))
    post(http, "/runs", run(CHILD, SHOP, trace_id=TRACES[0], parent_run_id=TRACES[0]))

    say(TRIALS[0], "correct", MODEL, score=False, comment="graded again below")
    for identity, right, tone in zip(TRIALS, (True, True, False), "甲乙甲", strict=True):
        say(identity, "correct", MODEL, score=right, value="as sent", comment="왜냐하면")
        say(identity, "tone", MODEL, value=tone)
        say(identity, "correct", score=0)
    say(TRIALS[0], "brittle", MODEL, comment="KeyError", extra={"error": True})
    say(TRIALS[1], "brittle", MODEL, score=0.25)
    say(TRIALS[2], "brittle", MODEL, error=True)
    say(TRIALS[0], "anger", MODEL, score=4)
    say(TRIALS[1], "correct", KIM, score=0)
    say(TRIALS[1], "correct", KIM, score=1, correction={"answer": "20일"})
    say(TRIALS[2], "preferred", MODEL, score=1, comparative_experiment_id=PAIR)
    say(None, "overall", MODEL, score=0.5, session_id=SDK)
    label(http, TRIALS[0], "pass", "李")
    say(SCRIPTED[1], "good", score=False)
    say(SCRIPTED[1], "good", KIM, score=True)

    say(TRACES[0], "thumb", score=1)
    say(TRACES[0], "thumb", KIM, score=0, comment="별로")
    say(CHILD, "thumb", score=1)
    say(CHILD, "relevance", MODEL, score=0)
    say(TRACES[1], "relevance", MODEL, score=1)
    say(TRACES[1], "mood", value="친절")
    say(TRACES[1], "form", value={"topic": ["leave"]})
    say(TRACES[2], "anger", score=2)
    say(LATE, "thumb", score=0)  # its span has not arrived
    label(http, TRACES[2], "fail", "李")


def read_all(http):
    listed = http.get(f"{API}/feedback").json()
    found = {
        "sent": [each for each in listed if each["feedback_source"]["user_name"] != "李"],
        "own": sorted(
            [each["run_id"], each["key"], each["score"], each["comment"]]
            for each in listed
            if each["feedback_source"]["user_name"] == "李"
        ),
    }
    for name in ("sdk", "script"):
        experiment = gw.Experiment.load(name)
        summary = experiment.summary()
        found[name] = {
            "scores": {k: [x.mean, x.graded, x.ungraded] for k, x in summary.scores.items()},
            "trials": [
                {k: [x.value, x.error, x.lower_is_better] for k, x in trial.scores.items()}
                for trial in experiment.trials()
            ],
            "labels": sorted([*cell, x.key, x.value] for cell, x in experiment.results().labels),
            "whole": summary.summary_scores,
        }
    report = gw.Project.load("shop").report()
    for name, trends in (("scores", report.scores), ("feedback", report.feedback)):
        found[name] = {k: [x.mean, x.graded, x.lower_is_better] for k, x in trends.items()}
    stats = http.get(f"{API}/sessions/{SDK}", params={"include_stats": True}).json()
    return found | {name: stats[name] for name in ("feedback_stats", "session_feedback_stats")}
