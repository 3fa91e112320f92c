"""People, queues, disagreements and corrected references, without a browser."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from pathlib import Path

import pytest
from support.commands import gradewell, write
from support.pages import (
    GOLDEN,
    LEAVE_KO,
    LEAVE_ZH,
    TRAVEL_EN,
    Reader,
    run_agent,
    send_traces,
    trial_of,
)
from support.server import serving

import gradewell as gw
from gradewell.evaluators import contains, exact_match
from gradewell.store.annotations import leases
from gradewell.store.database import open_store
from gradewell.store.keys import create_key
from gradewell.store.schema import graders


@pytest.fixture
def other(server):
    with Reader(server.url) as client:
        yield client


def send(reader, path, shown=None, **fields):
    """Send a page's label form as a browser would. `shown` is the page, if it was loaded before."""
    html = shown or reader.get(path).raise_for_status().text
    action, form = re.search(
        r'action="([^"]*)" class="stack label"(.*?)</form>', html, re.S
    ).groups()
    found = re.findall(r'<input[^>]* name="([^"]*)" value="([^"]*)"', form)
    found += re.findall(r'<textarea name="([^"]*)"[^>]*>\n(.*?)</textarea>', form, re.S)
    given = {name.replace("reference", "outputs.0"): value for name, value in fields.items()}
    return reader.post(unescape(action), data={k: unescape(v) for k, v in found} | given)


def said(experiment):
    labels = experiment.results().labels
    return sorted(
        ((x.author, x.value, x.comment) for _, x in labels), key=lambda x: (*x[:2], x[2] or "")
    )


def reference_of(question):
    return gw.Dataset.load("golden").find(question).outputs["answer"]


def page_of(experiment, question):
    return f"/traces/{trial_of(experiment, question).id}"


@pytest.mark.parametrize("shared_key", [False, True])
def test_two_people_with_one_name_keep_their_own_labels(server, reader, other, shared_key):
    experiment = run_agent("run")
    path, name = page_of(experiment, LEAVE_KO), "team" if shared_key else "김"
    if shared_key:
        reader.headers["x-api-key"] = other.headers["x-api-key"] = create_key(
            server.store, "team", can_write=True
        )
    send(reader, path, verdict="pass", name=name, note="first")
    assert "Another browser signs as" in send(other, path, verdict="fail", name=name, note="2").text
    send(other, path, note="second")
    assert said(experiment) == [(name, 1, "first"), (f"{name} #2", 0, "second")]

    # One person with two browsers can say so. A label that would be replaced stays.
    send(other, page_of(experiment, LEAVE_ZH), verdict="pass", note="moved")
    other.post("/person", data={"signer": name, "same": "yes"}).raise_for_status()
    assert said(experiment) == [(name, 1, "first"), (name, 1, "moved"), (f"{name} #2", 0, "second")]


def test_no_note_is_lost(reader):
    experiment = run_agent("run", crashes=list(GOLDEN)[1:])
    path = page_of(experiment, LEAVE_KO)
    old_tab = reader.get(path).text
    send(reader, path, name="one", note="before the label")
    assert (said(experiment), "before the label" in reader.text(path)) == ([], True)
    send(reader, path, old_tab, name="one", verdict="fail")
    assert said(experiment) == [("one", 0, "before the label")]
    assert "Both are kept" in send(reader, path, old_tab, name="one", note="other tab").text
    item = reader.post("/experiments/run/draw", data={"size": 1}).url.path
    send(reader, item, verdict="pass")
    assert said(experiment) == [("one", 1, "before the label\n\nother tab")]
    send(reader, path, note="")
    assert said(experiment) == [("one", 1, None)]


def test_a_correction_is_saved_with_the_verdict_and_never_over_a_newer_one(reader, other):
    experiment = run_agent("run")
    path = page_of(experiment, LEAVE_KO)
    stale = other.get(path).text
    send(reader, path, verdict="pass", name="one", reference="16일")
    assert reference_of(LEAVE_KO) == "16일"
    assert gw.Dataset.load("golden").record.author == "one"

    refused = send(other, path, stale, verdict="fail", name="two", reference="17일")
    assert (refused.status_code, "16일" in refused.text) == (409, True)
    assert (reference_of(LEAVE_KO), len(said(experiment))) == ("16일", 1)
    send(other, path, stale, verdict="fail", name="two")  # the reference was not touched
    assert (reference_of(LEAVE_KO), len(said(experiment))) == ("16일", 2)
    send(other, path, stale, reference="17일", seen="2").raise_for_status()
    assert reference_of(LEAVE_KO) == "17일"


def test_a_reference_typed_for_a_production_trace_stays_with_the_label(server, reader):
    path = f"/traces/{send_traces(server.store)[1][0]}"
    send(reader, path, verdict="fail", name="one", reference="스무 날")
    send(reader, path, verdict="pass")
    send(reader, path, add="yes", dataset_name="hard")
    assert [x.outputs["answer"] for x in gw.Dataset.load("hard")] == ["스무 날"]


def test_one_click_grades_again_and_labels_follow_where_they_hold(reader, other):
    evaluators = [contains(), exact_match(key="same", ignore_case=False)]
    experiment = run_agent("run", wrong=[LEAVE_KO, LEAVE_ZH], evaluators=evaluators)
    item = reader.post("/experiments/run/draw", data={"size": 4}).url.path.rpartition("/")[0]
    at = {question: f"{item}/{trial_of(experiment, question).id}" for question in GOLDEN}
    send(reader, at[LEAVE_KO], verdict="pass", name="one", reference="nothing")
    for question in list(GOLDEN)[1:]:
        send(reader, at[question], verdict="fail" if question == LEAVE_ZH else "pass", note="mine")
    send(other, page_of(experiment, LEAVE_ZH), reference="says nothing")

    assert "has been corrected since this trial ran" in reader.text(page_of(experiment, LEAVE_KO))
    assert "corrected since" not in reader.text(page_of(experiment, TRAVEL_EN))
    assert "2 references have been corrected" in reader.text("/experiments/run")
    assert set(reader.questions("/experiments/run", show="corrected")) == {LEAVE_KO, LEAVE_ZH}
    shown = reader.post("/experiments/run/regrade").raise_for_status()
    copy = gw.Experiment.load(shown.url.path.rpartition("/")[2])
    means = [each.summary().scores["contains"].mean for each in (experiment, copy)]
    assert (means, copy.summary().scores["same"].graded) == ([0.5, 1], 4)

    assert len(said(experiment)) == 4
    assert said(copy) == [("one", 1, None), ("one", 1, "mine"), ("one", 1, "mine")]
    assert "no longer holds" in reader.text(page_of(copy, LEAVE_ZH))
    report = gw.calibrate(copy).scores["contains"]
    assert (report.random_labels, report.outdated_in_sample) == (3, 1)

    again = reader.post(f"/experiments/{copy.id}/relabel", data={"drawn": "random", "key": ""})
    assert "Item 1 of 1" in again.text and "stay hidden" in again.text
    send(reader, again.url.path, verdict="pass")
    report = gw.calibrate(copy).scores["contains"]
    assert (report.random_labels, report.outdated, report.not_blind) == (4, 0, 0)
    assert said(copy).count(("one", 1, "mine")) == 3


def test_labels_given_after_a_regrade_follow_too(reader, other):
    experiment = run_agent("run", wrong=[LEAVE_KO], evaluators=[contains()])
    send(reader, page_of(experiment, TRAVEL_EN), verdict="pass", name="one")
    send(other, page_of(experiment, TRAVEL_EN), verdict="fail", name="two")
    stale = other.get(page_of(experiment, LEAVE_KO)).text
    send(reader, page_of(experiment, LEAVE_KO), reference="nothing")
    reader.post("/experiments/run/regrade").raise_for_status()
    copy = gw.Experiment.load("latest")
    again = gw.score(copy, name="again", progress=False)
    assert "Settle 1 disagreement" in reader.text("/queues")

    send(other, page_of(experiment, LEAVE_KO), stale, verdict="fail")  # against the old reference
    send(reader, page_of(experiment, LEAVE_KO), verdict="pass", note="first")
    send(reader, page_of(experiment, LEAVE_KO), note="second")
    send(reader, page_of(copy, LEAVE_ZH), verdict="fail", note="on the copy")
    send(reader, page_of(experiment, LEAVE_ZH), verdict="pass", note="on the original")
    send(reader, f"/disagreements/{trial_of(experiment, TRAVEL_EN).id}", verdict="pass", note="so")
    followed = [("one", 0, "on the copy"), ("one", 1, None), ("one", 1, "second"), ("one", 1, "so")]
    assert said(copy) == said(again) == [*followed, ("two", 0, None)]
    assert "no longer holds" in reader.text(page_of(again, LEAVE_KO))
    assert "Nothing to settle" in reader.text("/disagreements", of=again.id)


def test_the_store_can_not_make_the_server_load_code_or_a_file(server, reader):
    write("own.py", "open('ran', 'w')\ndef contains(outputs): return True")
    write("schema.json", '{"type": "object"}')
    run_agent("run", evaluators=[contains()])
    gw.Dataset.load("golden").edit(LEAVE_KO, outputs={"answer": "16일"})
    for call, judge in (
        ("own.py:contains", None),
        ("json_schema(schema='schema.json', key='contains')", None),
        ("correctness(key='contains')", "openai:model"),
        ("correctness(key='contains', judge='own.py:contains')", None),
        ("pairwise(key='contains')", None),
        ("contains(text=open('ran', 'w'))", None),
    ):
        with server.store.write() as connection:
            connection.execute(graders.update().values(call=call, judge=judge))
        refused = reader.post("/experiments/run/regrade")
        assert refused.status_code == 400
        assert "gradewell score run --corrected -e" in refused.text, call
        with pytest.raises(gw.BadInput, match="must be named"):
            gw.score("run", corrected=True, progress=False)
    assert not Path("ran").exists() and len(gw.Experiment.all()) == 1


def test_the_command_that_is_shown_grades_only_the_corrected_trials(reader):
    write("golden.csv", "question,answer\na?,1\nb?,2")
    write("agent.py", "def answer(question): return '2'")
    write(
        "checks.py",
        "def same(outputs, reference_outputs):\n"
        "    print('.', end='', file=open('calls', 'a'))\n"
        "    return [*outputs.values()] == [*reference_outputs.values()]",
    )
    gw.evaluate("agent.py:answer", data="golden.csv", evaluators=["checks.py:same"], name="run")
    send(reader, page_of(gw.Experiment.load("run"), "a?"), reference="2")
    for manifest in Path(".gradewell/resume_manifests").glob("*"):
        manifest.unlink()  # as on a colleague's machine
    command = "gradewell score run --corrected -e checks.py:same"
    assert command in reader.text(page_of(gw.Experiment.load("run"), "a?"))
    assert command in gradewell("show", "run").out
    assert gradewell(*command.split()[1:]).code == 0
    assert gw.Experiment.load("latest").summary().scores["same"].mean == 1
    assert Path("calls").read_text() == "..."

    again = gw.score("run", ["exact_match"], data="golden.csv", progress=False)
    assert again.summary().scores["exact_match"].mean == 1
    write("copy.csv", Path("golden.csv").read_text())
    with pytest.raises(gw.BadInput, match="old reference of 1 example"):
        gw.score("run", ["exact_match"], data="copy.csv", progress=False)


def test_people_get_different_items_from_several_servers(any_store, server, monkeypatch):
    run_agent("run")
    with serving(open_store()) as second:
        people = [Reader((server, second)[n % 2].url) for n in range(9)]
        queue = people[0].post("/experiments/run/queue").url.path.partition("/items")[0]

        def take(group):
            with ThreadPoolExecutor(len(group)) as threads:
                return list(threads.map(lambda x: x.get(f"{queue}/next").url.path, group))

        taken = take(people[:4])
        assert len(set(taken) - {queue}) == 4
        assert take(people[:4]) == taken
        assert "Other people have the remaining items" in people[4].text(f"{queue}/next")
        assert "Someone else has this item open" in people[4].text(taken[0])

        people[0].post(queue, data={"labels": 2}).raise_for_status()
        assert sorted(take(people[4:])) == sorted([*taken, queue])

        monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
        for person in people[:4]:
            person.get(f"{queue}/next")
        assert queue not in take(people[4:])  # four leases have expired
        for person in people:
            person.close()


def test_a_disagreement_is_listed_and_its_settlement_is_what_calibration_uses(
    any_store, reader, other
):
    experiment = run_agent("run", wrong=[TRAVEL_EN])
    queue = reader.post("/experiments/run/draw", data={"size": 4}).url.path.partition("/items")[0]
    reader.post(queue, data={"labels": 2})
    disputed = trial_of(experiment, TRAVEL_EN).id
    for person, name in ((reader, "one"), (other, "two")):
        while "/items/" in (item := person.get(f"{queue}/next")).url.path:
            assert not re.search("It agrees|figure is absent|by one|badge (pass|fail)", item.text)
            verdict = "fail" if name == "two" and disputed in item.url.path else "pass"
            send(person, None, item.text, verdict=verdict, name=name, note=f"by {name}")
    assert "4 of 4 reviewed" in reader.text(queue)
    assert "Settle 1 disagreement" in reader.text("/queues")
    assert reader.questions("/disagreements") == [TRAVEL_EN]
    assert gw.calibrate("run").scores["correct"].tied == 1

    path = f"/disagreements/{disputed}"
    stale = other.get(path).text
    assert "by one" in stale and "figure is absent" not in stale
    assert "Nothing to settle" in send(reader, path, verdict="fail").text
    assert send(other, path, stale, verdict="pass").status_code == 409
    report = gw.calibrate("run").scores["correct"]
    assert (report.tied, report.disputed, report.settled) == (0, 0, 1)
    assert (report.agreement, report.random_labels, report.labels_alone.mean) == (1, 4, 0.75)
    assert len(said(experiment)) == 9
    copy = gw.score("run", ["contains"], name="copy", progress=False)
    assert gw.calibrate(copy).scores["contains"].settled == 1


def test_unsure_verdicts_of_a_project_make_a_queue(any_store, server, reader):
    path, ids = send_traces(server.store)

    def guess(inputs):
        return gw.Score(value=True, sure=inputs["question"] != LEAVE_ZH)

    gw.Project.load("support").score([guess], progress=False)
    source = {"source": path.rpartition("/")[2]}
    item = reader.post("/queues/unsure", data=source)
    assert ("Item 1 of 1" in item.text, ids[1] in item.url.path) == (True, True)
    send(reader, item.url.path, verdict="fail", name="one")
    assert "no unsure verdict without a label" in reader.post("/queues/unsure", data=source).text
