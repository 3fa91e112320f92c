"""`prompt=` makes a target use a version, and a run records the versions that it used."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.records.errors import RateLimitedError
from gradewell.workspace.prompts.usage import used_by, used_only

DATA = [{"inputs": {"q": str(number)}} for number in range(3)]
OPTIONS = {"progress": False, "max_concurrency": 1}


@pytest.fixture(autouse=True)
def versions(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    gw.Prompt.save("support", "One {q}", labels="production")
    gw.Prompt.save("support", "Two {q}")


def answer(q):
    return gw.Prompt.load("support@production").format(q=q)


@gw.trace(kind="llm")
def model(messages):
    return "Reply"


def outputs(experiment):
    return sorted(trial.outputs["output"] for trial in experiment)


def used(experiment):
    return [each.reference for each in used_by(experiment.refresh().record)]


def test_the_target_gets_the_version_and_others_do_not():
    held = gw.Prompt.load("support@1")

    def in_a_thread(q):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(held.format, q=q).result()

    def version_seen(outputs) -> int:
        return gw.Prompt.load("support@production").version

    run = gw.evaluate(in_a_thread, DATA, [version_seen], prompt="support@2", **OPTIONS)
    assert (outputs(run), used(run)) == (["Two 0", "Two 1", "Two 2"], ["support@2"])
    assert {trial.scores["version_seen"].value for trial in run} == {1}
    assert run.trials()[0].spans[0].metadata["gradewell_prompt"] == "support@2"
    assert held.format(q="") == "One "


def test_a_label_that_moves_during_a_run_changes_nothing():
    def moving(q):
        text = answer(q)
        gw.Prompt.save("support", "Three {q}", labels="production")
        return text

    run = gw.evaluate(moving, DATA, **OPTIONS)
    assert (outputs(run), used(run)) == (["One 0", "One 1", "One 2"], ["support@1"])


def test_a_draft_counts_for_the_version_that_it_becomes():
    run = gw.evaluate(answer, DATA, prompt=gw.Prompt.load("support").edited("New {q}"), **OPTIONS)
    assert (outputs(run)[0], used(run)) == ("New 0", ["support@draft"])
    assert used_only(run.record, gw.Prompt.save("support", "New {q}").record)
    assert not used_only(run.record, gw.Prompt.load("support@2").record)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (lambda q: q, "never used `support@2`. Have it"),
        (lambda q: gw.Prompt.load("support").name, "never used `support@2`. Have it"),
        (lambda q: [answer(q), model([("user", q)])], "none of its requests"),
        ("http://127.0.0.1:1/unused", "can't reach a URL's server"),
    ],
)
def test_a_version_that_is_never_used_is_refused(target, words):
    with pytest.raises(gw.BadInput, match=words):
        gw.evaluate(target, DATA, prompt="support@2", **OPTIONS)
    assert not any(used(each) for each in gw.Experiment.all())


@pytest.mark.parametrize("chosen", [None, "support@production"])
def test_a_resume_keeps_the_version_although_its_label_moved(chosen, project):
    def flaky(q):
        if q == "2" and not (project / "up").exists():
            raise RateLimitedError("Later.")
        return model([("user", text := answer(q))]) and text

    run = gw.evaluate(flaky, DATA, prompt=chosen, **OPTIONS)
    gw.Prompt.load("support@2").label("production")
    (project / "up").touch()
    with pytest.raises(gw.BadInput, match="did not begin with `support@2`"):
        gw.evaluate(flaky, experiment=run, prompt="support@2", **OPTIONS)
    run = gw.evaluate(flaky, experiment=run, **OPTIONS)
    assert (outputs(run), used(run)) == (["One 0", "One 1", "One 2"], ["support@1"])


def test_a_prompt_filled_in_on_import_is_chosen_in_workers_too():
    source = """
        import gradewell as gw

        SYSTEM = gw.Prompt.load("support@unmade").format(q="!")

        def agent(q):
            return SYSTEM
    """
    write("on_import.py", source)
    write("cases.jsonl", '{"inputs": {"q": "0"}}')
    command = ["run", "cases.jsonl", "on_import.py:agent", "--prompt", "support@2"]
    assert run_command([*command, "--workers", "1"]) == 0
    run = gw.Experiment.load("latest")
    assert (outputs(run), used(run)) == (["Two !"], ["support@2"])
    with pytest.raises(gw.BadInput, match="used `support@2`, although"):
        gw.evaluate("on_import.py:agent", DATA, prompt="support@1", **OPTIONS)


def test_an_older_text_that_shares_lines_is_not_the_version():
    gw.Prompt.save("support", "You answer questions about our shop.\nCite.")

    def stale(q):
        return [answer(q), model([("system", "You answer questions about our shop.\nBe brief.")])]

    with pytest.raises(gw.BadInput, match="held the whole text"):
        gw.evaluate(stale, DATA, prompt="support@3", **OPTIONS)


def test_a_resume_notices_that_a_held_prompt_is_another_version():
    def holding(prompt):
        return lambda q: prompt.format(q=q)

    run = gw.evaluate(holding(gw.Prompt.load("support@1")), DATA, **OPTIONS)
    with pytest.raises(gw.BadInput, match="has changed"):
        gw.evaluate(holding(gw.Prompt.load("support@2")), experiment=run, **OPTIONS)


def test_a_factory_gets_the_version():
    def build():
        system = answer("!")
        return lambda q: system

    run = gw.evaluate(build, DATA[:1], prompt="support@2", **OPTIONS)
    assert (outputs(run), used(run)) == (["Two !"], ["support@2"])
