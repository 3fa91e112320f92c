"""What the pages say and their forms do, on each kind of store."""

import re
import unicodedata
from pathlib import Path

import pytest
from support.files import workbook
from support.pages import (
    GOLDEN,
    LEAVE_KO,
    LEAVE_ZH,
    TRAVEL_EN,
    TRAVEL_KO,
    Reader,
    dataset_path,
    run_agent,
    send_traces,
    trial_of,
    words_of,
)
from support.sdk import client, completed, golden, runs_in  # noqa: F401

import gradewell as gw
from gradewell.evaluators import classification
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate
from gradewell.store.keys import create_key
from gradewell.workspace.projects.ingest import ingest


@pytest.fixture(autouse=True)
def _on_each_store(any_store):
    pass


def test_empty_pages_name_the_command_that_fills_them(reader):
    assert "gradewell demo" in reader.text("/")
    assert "gradewell dataset import" in reader.text("/datasets")
    assert "gradewell calibrate" in reader.text("/queues")
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={reader.base_url}".rstrip("/") in reader.text("/projects")


def test_trials_are_filtered_sorted_and_searched(reader):
    run_agent("run", wrong=[TRAVEL_KO], crashes=[LEAVE_ZH])
    for asked, expected in (
        ({}, [TRAVEL_KO, LEAVE_ZH, LEAVE_KO, TRAVEL_EN]),
        ({"sort": "order"}, list(GOLDEN)),
        ({"sort": "-steps", "show": "passed"}, [LEAVE_KO, TRAVEL_EN]),
        ({"sort": "-score:correct"}, [LEAVE_KO, TRAVEL_EN, LEAVE_ZH, TRAVEL_KO]),
        ({"show": "errors"}, [LEAVE_ZH]),
        ({"show": "failed", "by": "topic", "group": "travel"}, [TRAVEL_KO]),
        ({"q": "年假"}, [LEAVE_ZH]),
        ({"q": "연차"}, [LEAVE_KO]),
        ({"q": "출장비는"}, [TRAVEL_KO]),
        ({"q": unicodedata.normalize("NFD", "연차를")}, [LEAVE_KO]),
        ({"q": "ABSENT"}, [TRAVEL_KO]),
        ({"q": "index"}, [LEAVE_ZH]),
        ({"q": "agrees approves handbook"}, [TRAVEL_EN]),
        ({"q": "%"}, []),
        ({"page": 2}, []),
    ):
        assert reader.questions("/experiments/run", **asked) == expected, asked
    assert reader.questions(dataset_path(), q="年假") == [LEAVE_ZH]
    assert "No experiment matches" in reader.text("/", q="other")
    assert "2 of 4 passed" in reader.text("/experiments/run")


def test_a_cell_of_the_confusion_matrix_lists_its_trials(reader):
    data = [{"inputs": {"q": f"{x}{n}"}, "outputs": {"class": x}} for n in (0, 1) for x in "ab"]
    options = {"evaluators": [classification()], "num_repetitions": 2, "progress": False}
    gw.evaluate(lambda inputs: {"class": "b" if inputs["q"] == "b0" else "a"}, data, **options)
    [mistaken] = [x for x in reader.links("/experiments/latest") if "=b&predicted=a" in x]
    assert reader.questions(mistaken) == ["b1", "b1"]


def test_experiments_on_different_versions_are_paired_by_content(reader):
    old = run_agent("old", wrong=[LEAVE_ZH])
    gw.Dataset.load("golden").remove(LEAVE_KO)
    new, same = run_agent("new", wrong=[TRAVEL_KO]), run_agent("same", wrong=[LEAVE_ZH])
    said = reader.text("/compare", e=[old.id, new.id, same.id])
    assert "3 examples in common" in said
    assert re.search("Changed 2 ?Broken 1 ?Fixed 1 ?Same 1 ?All 3", said)
    assert said.index(TRAVEL_KO) < said.index(LEAVE_ZH) and LEAVE_KO not in said
    tries = reader.text(f"/traces/{trial_of(old, LEAVE_ZH).id}").partition("in each experiment")[2]
    assert re.findall(r"(old|new|same) .*?(passed|failed)", tries) == [
        ("same", "failed"),
        ("new", "passed"),
        ("old", "failed"),
    ]


def test_every_link_leads_to_a_page(reader, server):
    run_agent("old", num_repetitions=2)
    run_agent("new", wrong=[TRAVEL_KO, TRAVEL_EN], crashes=[LEAVE_ZH])
    gw.Dataset.load("golden").edit(LEAVE_KO, splits="test").remove(TRAVEL_EN)
    send_traces(server.store)
    reader.post("/experiments/new/queue").raise_for_status()
    assert len(reader.crawl()) > 40


def test_a_projects_traces_are_filtered_and_become_examples(reader, server):
    path, ids = send_traces(server.store)
    for asked, expected in (
        ({}, list(GOLDEN)),
        ({"since": "1h"}, [LEAVE_KO]),
        ({"show": "failed"}, [LEAVE_ZH, TRAVEL_EN]),
        ({"show": "passed"}, [LEAVE_KO]),
        ({"show": "errors"}, [TRAVEL_EN]),
        ({"sort": "-latency"}, list(GOLDEN)[::-1]),
        ({"q": "출장비가"}, [TRAVEL_KO]),
    ):
        assert reader.questions(path, **asked) == expected, asked
    assert "Requests 4" in reader.text(path) and "$1.00" in reader.text(path)

    item = reader.post(f"{path}/queue?show=errors").url.path
    reader.post(item, data={"verdict": "fail", "name": "one"}).raise_for_status()
    assert reader.questions(path, show="labelled") == [TRAVEL_EN]
    reader.post(
        f"/traces/{ids[1]}/label",
        data={"add": "yes", "dataset_name": "kept", "outputs.0": "二十天"},
    )
    [example] = gw.Dataset.load("kept")
    assert (example.inputs, example.outputs) == ({"question": LEAVE_ZH}, {"answer": "二十天"})


def test_a_trace_whose_root_has_not_arrived_is_shown(reader, server):
    step = Span(new_id(), new_id(), new_id(), "early step", "tool", 1.0, None, {"q": "연차"})
    ingest(server.store, [SpanUpdate.of_span(step, "support")])
    assert re.search("early step.*not ended", reader.text(f"/traces/{step.id}"))


def test_a_credential_in_a_trace_is_not_shown(reader, server):
    key, name = "sk-test-4f9a8b7c6d5e4f3a2b1c0d9e", new_id()
    root = Span(name, name, None, "agent", "chain", 1.0, 2.0, {"question": f"use {key}"})
    ingest(server.store, [SpanUpdate.of_span(root, "support")])
    for view in ("", "/span", "/json"):
        text = reader.text(f"/traces/{name}{view}")
        assert "use " in text and key not in text


def test_a_dataset_that_follows_a_file_says_so_and_can_be_downloaded_over_it(reader):
    path = Path("golden.csv")
    path.write_text("question,answer\n연차는?,15일\n", "utf-8")
    gw.Dataset.save(path)
    own = dataset_path("golden.csv")
    assert (
        "The file is not changed" in reader.post(f"{own}/examples/1", data={"outputs.0": "x"}).text
    )
    path.write_bytes(reader.get(f"{own}/download?format=csv").content)
    assert gw.Dataset.save(path).version == 2


def test_two_edits_of_one_example_lose_neither(reader):
    run_agent("run")
    path = f"{dataset_path()}/examples/1"
    form = {"inputs.0": LEAVE_KO, "outputs.0": "15일", "metadata.0": "leave"}
    reader.post(path, data=form | {"outputs.0": "16일"}).raise_for_status()
    reader.post(path, data=form | {"metadata.0": "holiday"}).raise_for_status()
    clash = reader.post(path, data=form | {"outputs.0": "17일"})

    assert clash.status_code == 409 and "was changed after this page" in clash.text
    example = gw.Dataset.load("golden").find(LEAVE_KO)
    assert (example.outputs, example.metadata) == ({"answer": "16일"}, {"topic": "holiday"})
    assert (
        "<del>15일</del><ins>16일</ins>" in reader.get(f"{dataset_path()}/history?version=2").text
    )
    assert "15일" in reader.text(dataset_path(), version=1)


def test_an_upload_adds_unless_told_to_replace_and_runs_no_python(reader):
    run_agent("run")

    def upload(name, content, **form):
        form |= {"dataset_name": "golden", "action": "save"}
        return reader.post("/datasets/new", data=form, files={"file": (name, content)})

    refused = upload("cases.py", b"open('ran', 'w')")
    assert refused.status_code == 400 and "can't be uploaded" in words_of(refused.text)
    upload("more.csv", b"question,answer\nWhy?,Because\n")
    reader.post(f"{dataset_path()}/examples/new", data={"inputs.0": "How?", "splits": "new"})
    assert len(gw.Dataset.load("golden")) == 6
    assert reader.questions(dataset_path(), split="new") == ["How?"]
    upload("more.csv", b"question,answer\nWhy?,Because\n", mode="replace")
    assert reader.questions(dataset_path()) == ["Why?"]


def test_an_uploads_sheet_header_row_and_encoding_can_be_chosen(reader):
    def upload(name, content, **form):
        return reader.post("/datasets/new", data=form, files={"file": (name, content)}).text

    rows = [["question", "answer"], ["질문", "A word"], ["Why?", "Because"]]
    book = Path(workbook("a.xlsx", March=rows, April=rows)).read_bytes()
    assert '<option value="April">' in upload("a.xlsx", book)
    assert "may be a second header" in upload("a.xlsx", book, sheet="April")
    assert "Save 2 examples" in upload("a.xlsx", book, sheet="April", header_row="1")
    text = "question,answer\nCancel?,취소\n".encode("cp949")
    assert "several encodings" in upload("k.csv", text)
    upload("k.csv", text, encoding="cp949", action="save")
    assert [example.outputs for example in gw.Dataset.load("k")] == [{"answer": "취소"}]


@pytest.mark.parametrize("mode", ["add", "replace"])
def test_an_upload_attaches_no_file_of_the_server(reader, mode):
    Path("private.pdf").write_bytes(b"%PDF-1.4")
    form, file = {"action": "save", "mode": mode}, ("a.csv", b"question\nprivate.pdf\n")
    reader.post("/datasets/new", data=form, files={"file": file})
    assert [example.attachments for example in gw.Dataset.load("a")] == [{}]


def test_a_label_given_with_the_scores_in_view_does_not_count_as_blind(reader):
    experiment = run_agent("run", crashes=list(GOLDEN)[1:])
    label = {"verdict": "pass", "name": "one"}
    reader.post(f"/traces/{trial_of(experiment, LEAVE_KO).id}/label", data=label)
    item = reader.post("/experiments/run/draw", data={"size": 5})
    assert "stay hidden until you give yours" in item.text
    reader.post(item.url.path, data=label)
    assert [each.drawn for _, each in experiment.results().labels] == ["seen"]


def test_a_label_changed_after_the_verdict_was_shown_counts_as_first_given(reader):
    experiment = run_agent("run")
    path = f"/experiments/{experiment.id}"
    item = reader.post(f"{path}/draw", data={"size": "1"}).url.path
    for verdict in ("fail", "pass"):
        reader.post(item, data={"verdict": verdict, "name": "one"}).raise_for_status()
    report = gw.calibrate("run").scores["correct"]
    assert (report.agreement, report.not_blind) == (0, 1)
    assert "Not blind: 1 label" in reader.text(f"{path}/calibration")
    assert "given blind" not in reader.text(item)


def test_unsure_trials_are_marked_listed_and_reviewed(reader):
    def guess(inputs):
        return gw.Score(value=True, sure=inputs["question"] != LEAVE_KO)

    experiment = run_agent("run", evaluators=[guess])
    path = f"/experiments/{experiment.id}"
    assert "1 unsure" in reader.text("/")
    assert reader.questions(path, show="unsure") == [LEAVE_KO]
    for view in (path, f"{path}/report", f"/traces/{trial_of(experiment, LEAVE_KO).id}"):
        assert "passed unsure" in reader.text(view)
    item = reader.post(f"{path}/queue?show=unsure").url.path
    assert "Item 1 of 1" in reader.text(item)
    reader.post(item, data={"verdict": "fail", "name": "one"}).raise_for_status()
    sure = f"/traces/{trial_of(experiment, LEAVE_ZH).id}/label"
    reader.post(sure, data={"verdict": "pass", "name": "one"}).raise_for_status()
    report = gw.calibrate("run").scores["guess"]
    assert (report.sure_agreement.mean, report.unsure_agreement.mean) == (1, 0)
    assert "when unsure" in reader.text(f"{path}/calibration")


def test_a_comparison_shows_a_changed_prompt_and_unlike_graders(reader):
    def agent(inputs):
        return Path("prompt.txt").read_text()

    def shorter_than(most):
        return gw.evaluator(lambda outputs: len(outputs["output"]) < most, key="short")

    ids = []
    for prompt, most in (("Be brief.", 5), ("Be <b>kind</b>.", 500)):
        Path("prompt.txt").write_text(prompt)
        ids.append(gw.evaluate(agent, [{"inputs": {"q": "?"}}], [shorter_than(most)]).id)
    text = reader.text("/compare", e=ids)
    assert "prompt.txt (changed)" in text and "+Be <b>kind</b>." in text
    assert "different graders" in text and "gradewell compare" in text


def test_the_confusion_matrix_counts_and_lists_crashes(reader):
    experiment = run_agent("run", crashes=[LEAVE_KO], evaluators=[classification()])
    score = experiment.summary().scores["classification"]
    assert score.confusion["15일"] == {"(error)": 1}
    assert score.per_class["15일"].recall == 0
    assert "(error)" not in score.per_class
    cell = {"key": "classification", "expected": "15일", "predicted": "(error)"}
    assert reader.questions(f"/experiments/{experiment.id}", **cell) == [LEAVE_KO]


def test_bad_addresses_and_forms_say_what_is_wrong(reader):
    trial = trial_of(run_agent("run"), LEAVE_KO)
    for path, form, status, words in (
        ("/nowhere", None, 404, "no page"),
        ("/experiments/rum", None, 404, "Did you mean run"),
        ("/experiments/run?sort=latancy", None, 400, "Did you mean latency"),
        ("/experiments/run?page=-1", None, 400, "whole number"),
        ("/experiments/run?key=%00", None, 400, "no score"),
        ("/experiments/run?q=" + "a+" * 51, None, 400, "at most 50 words"),
        ("/compare?e=run", None, 400, "Select from 2"),
        ("/traces/0", None, 404, "No trace"),
        (f"{dataset_path()}?version=9", None, 404, "no version 9"),
        (f"{dataset_path()}/examples/999", None, 404, "no such example"),
        (f"{dataset_path()}/examples/1", {"inputs.0": " "}, 400, "needs an input"),
        (f"/traces/{trial.id}/label", {"verdict": "pass"}, 400, "Give your name"),
        ("/experiments/run/draw", {"size": "0"}, 400, "from 1 to 1,000"),
        ("/datasets/new", {"action": "save"}, 400, "Choose a file"),
    ):
        answer = reader.request("POST" if form else "GET", path, data=form)
        assert answer.status_code == status and words in words_of(answer.text), path
        assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_no_form_works_from_another_site_or_with_a_read_only_key(server):
    from gradewell.server.app import create_app
    from gradewell.server.web.routing import PageRoute

    routes = [each for each in create_app(server.store).routes if isinstance(each, PageRoute)]
    forms = [re.sub("{.*?}", "1", x.path) for x in routes if "POST" in x.methods]
    keys = [create_key(server.store, name, can_write=name == "w") for name in "wr"]
    foreign = {"x-api-key": keys[0], "origin": "http://localhost:1"}
    with Reader(server.url, **foreign) as other, Reader(server.url, **{"x-api-key": keys[1]}) as ro:
        assert {other.post(path).status_code for path in forms} == {403}
        assert {ro.post(path).status_code for path in forms if "sign" not in path} == {403}
        assert "Upload a file" not in ro.text("/datasets")
    assert len(forms) > 10


@pytest.mark.filterwarnings("ignore")
def test_the_links_that_the_sdk_prints_lead_to_pages(reader, client, golden, capsys):  # noqa: F811
    def exact(outputs, reference_outputs):
        return outputs == reference_outputs

    def follow(link):
        return reader.text("/" + link.split("/", 3)[3])

    runs = [client.evaluate(lambda inputs: {"answer": "15일"}, golden.name, [exact]) for _ in "ab"]
    client.flush()
    printed = re.findall(r"http\S+selectedSessions\S+", capsys.readouterr().out)
    project = client.read_project(project_name=runs[0].experiment_name)
    run = runs_in(client, project.name, is_root=True)[0]
    example = next(client.list_examples(dataset_id=golden.id))

    assert "1 of 3 passed" in follow(printed[0]) and "1 of 3 passed" in follow(project.url)
    assert "3 examples in common" in follow(f"{printed[0]}%2C{printed[1].rpartition('=')[2]}")
    assert "Staff questions" in follow(golden.url)
    assert example.inputs["question"] in follow(example.url)
    link = client.runs.get_url(run.id, project_id=str(project.id), trace_id=run.trace_id)
    assert "Overview" in follow(completed(link).url)

    # What a client changes later shows at once.
    liked = next(x for x in client.list_feedback(feedback_key=["exact"]) if x.score)
    client.update_feedback(liked.id, score=0)
    assert "0 of 3 passed" in follow(printed[0]) + follow(printed[1])
