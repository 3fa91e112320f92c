"""`pull` and `push`, between the test's store and a server that has another."""

import os
import socket
from itertools import count

import pytest
from langsmith import Client
from starlette.responses import JSONResponse
from support.commands import gradewell
from support.examples import echo, examples, run, same
from support.server import serving

import gradewell as gw
from gradewell.records.annotation import Annotation
from gradewell.server.body_limits import BodyLimitMiddleware
from gradewell.store.annotations.writing import write_labels
from gradewell.store.database import open_store
from gradewell.store.keys import create_key
from gradewell.workspace.sync import remote as remote_module
from gradewell.workspace.sync.datasets import pull_dataset, push_dataset
from gradewell.workspace.sync.experiments import push_experiment
from gradewell.workspace.sync.remote import connect

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def team(any_store, monkeypatch):
    """The server. The test's own store is the project's."""
    monkeypatch.setattr(remote_module, "FIRST_WAIT", 0.001)
    os.environ["NO_PROXY"] = "127.0.0.1"
    with serving(open_store(os.environ.pop("GRADEWELL_STORE", "team"))) as served:
        yield served


@pytest.fixture
def remote(team):
    with connect(f"{team.url}/api/v1") as connected:
        yield connected


def contents(name, store=None):
    found = gw.Dataset.load(name, store=store)
    return [(each.inputs, each.outputs, each.metadata, each.splits) for each in found]


def test_a_dataset_goes_there_and_back(team, remote):
    rows = [*examples(230), {"inputs": {"question": "연차\r\n--"}, "splits": ["hard"]}]
    ours = gw.Dataset.save([*rows, rows[0]], name="골든/set", description="Staff questions")
    assert push_dataset(remote, ours).added == 232
    theirs = gw.Dataset.load("골든/set", store=team.store)
    assert contents("골든/set", team.store) == contents("골든/set")
    assert theirs.description == "Staff questions"

    theirs.edit("q1", inputs={"question": "new"}, outputs={"answer": None}).remove("q2")
    theirs.add([{"inputs": {"question": "theirs"}}])
    copied = pull_dataset(ours.store, remote, "골든/set")
    assert (copied.added, copied.changed, copied.removed, copied.only_there) == (1, 1, 0, 1)
    assert gw.Dataset.load("골든/set").version == 2

    assert pull_dataset(ours.store, remote, "골든/set", mirror=True).removed == 1
    assert contents("골든/set") == contents("골든/set", team.store)
    again = push_dataset(remote, gw.Dataset.load("골든/set"))
    assert (again.added, again.changed, again.only_there) == (0, 0, 0)


def test_copies_of_one_file_match_and_a_colleagues_example_stays(team, remote):
    gw.Dataset.save(examples(4), name="golden", store=team.store)
    ours = gw.Dataset.save(examples(3), name="golden").edit("q0", outputs={"answer": "better"})
    copied = push_dataset(remote, ours)
    assert (copied.added, copied.changed, copied.only_there) == (0, 1, 1)
    assert len(contents("golden", team.store)) == 4
    push_dataset(remote, ours, mirror=True)
    assert contents("golden", team.store) == contents("golden")


def test_a_tagged_version_with_attachments_is_pulled_and_pushed_under_other_names(team, remote):
    client = Client(team.url, api_key="unused", auto_batch_tracing=False)
    made = client.create_dataset("scans")
    scan = {"inputs": {"page": 1}, "attachments": {"image": ("image/png", b"\x89PNG\r\n")}}
    client.create_examples(dataset_id=made.id, examples=[scan])
    gw.Dataset.load("scans", store=team.store).tag("first").add([{"inputs": {"page": 2}}])

    pull_dataset(open_store(), remote, "scans")
    pull_dataset(open_store(), remote, "scans@first", "early")
    push_dataset(remote, gw.Dataset.load("early"), "again")

    assert (len(contents("scans")), len(contents("early"))) == (2, 1)
    [example] = client.list_examples(dataset_name="again", include_attachments=True)
    assert example.attachments["image"]["reader"].read() == b"\x89PNG\r\n"
    assert pull_dataset(open_store(), remote, "scans").changed == 0
    with pytest.raises(gw.BadInput, match="no version tagged `frist`"):
        pull_dataset(open_store(), remote, "scans@frist")


@gw.trace(kind="tool")
def look_up(question):
    return question


@gw.trace(kind="llm")
def chat(question):
    usage = {"prompt_tokens": 900, "completion_tokens": 60}
    return {"model": "gpt-4o", "usage": usage, "choices": [{"message": {"content": question}}]}


def agent(inputs):
    if inputs["question"] == "q0":
        raise TimeoutError("no reply")
    chat(inputs["question"])
    return {"answer": look_up(inputs["question"]).replace("1", "wrong")}


def varied(metadata):
    if metadata["n"] == 2:
        raise ConnectionError("the judge is down")
    return None if metadata["n"] == 3 else gw.Score(value=0, lower_is_better=True)


def test_an_experiment_has_the_same_numbers_there(team, remote):
    vast = gw.evaluator(lambda outputs: 1e6 + 1 / 3, key="vast")  # past LangSmith's `score`
    evaluators = [
        same,
        varied,
        vast,
        gw.evaluator(lambda outputs: outputs["answer"][:2], key="kind"),
    ]
    whole = [lambda outputs: {"key": "size", "score": len(outputs)}]
    ours = run(agent, 6, evaluators, num_repetitions=2, summary_evaluators=whole)
    with ours.store.write() as connection:
        write_labels(
            connection, ours.record.pk, [Annotation(ours.trials()[3].id, 1, "same", None, "김")]
        )

    for _ in range(2):
        assert push_experiment(remote, ours).trials == 12

    theirs = gw.Experiment.load(ours.name, store=team.store)
    here, there = ours.summary(), theirs.summary()
    assert (there.state, there.trials, there.errors) == ("finished", 12, 2)
    for key, score in here.as_dict()["scores"].items():
        for figure in ("mean", "low", "high", "graded", "ungraded", "pass_all"):
            assert there.as_dict()["scores"][key][figure] == score[figure], (key, figure)
    for figure in ("input_tokens", "model_calls", "tool_calls", "cost"):
        assert getattr(there.efficiency, figure) == getattr(here.efficiency, figure) > 0
    assert (there.quality, there.stability) == (here.quality, here.stability)
    assert [(each.key, each.value) for each in theirs.results().summary_scores] == [("size", 12)]
    assert gw.compare(ours, theirs).as_dict()["scores"]["same"]["difference"] == 0


def test_an_experiment_overwrites_nothing_there(team, remote):
    gw.Dataset.save(examples(3), name="golden", store=team.store).edit("q0", outputs={"answer": 1})
    ours = run(echo, gw.Dataset.save(examples(3), name="golden"), [same])
    with pytest.raises(gw.BadInput, match="other inputs or references for 1 example"):
        push_experiment(remote, ours)
    assert gw.Experiment.all(store=team.store) == []
    assert push_experiment(remote, ours, dataset="mine").examples_added == 3
    with pytest.raises(gw.BadInput, match="has another"):
        push_experiment(remote, run(echo, 2), ours.name)


def test_a_busy_server_is_asked_again(team, remote, monkeypatch):
    answer, calls = BodyLimitMiddleware.__call__, count()

    async def sometimes(self, scope, receive, send):
        if scope["type"] == "http" and next(calls) % 2 == 0:
            return await JSONResponse({}, 429, {"retry-after": "0.001"})(scope, receive, send)
        return await answer(self, scope, receive, send)

    monkeypatch.setattr(BodyLimitMiddleware, "__call__", sometimes)
    push_dataset(remote, gw.Dataset.save(examples(), name="golden"))
    assert contents("golden", team.store) == contents("golden")


@pytest.mark.parametrize("any_store", ["sqlite"], indirect=True)
def test_the_commands(team):
    gw.Dataset.save(examples(), name="golden", store=team.store)
    key = create_key(team.store, "laptop", can_write=True)
    assert gradewell("pull", "--all").refused("--endpoint")
    os.environ["LANGSMITH_ENDPOINT"] = team.url
    assert gradewell("pull", "--all").refused("401", "LANGSMITH_API_KEY")
    os.environ["LANGSMITH_API_KEY"] = key
    assert gradewell("pull", "--all", "--json").json["datasets"][0]["added"] == 3
    run(echo, "golden", [same])
    assert "3 trials on `golden`." in gradewell("push", "latest").err
    assert gw.Experiment.load("latest", store=team.store).summary().scores["same"].mean == 1


def test_a_server_that_is_not_there(monkeypatch):
    monkeypatch.setattr(remote_module, "FIRST_WAIT", 0.001)
    os.environ["NO_PROXY"] = "127.0.0.1"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        with connect(address) as remote, pytest.raises(gw.BadInput, match="reach http://127"):
            pull_dataset(open_store(), remote, "golden")
