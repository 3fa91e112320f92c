import json
import random
import signal
import sys
import threading
from pathlib import Path

import pytest
from support.commands import start_gradewell, write
from support.provider_server import Fail, Raw, ToolUse
from support.replayed import chat

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.improve.parts import split
from gradewell.models.prices import cost_of
from gradewell.records.span import Usage

pytest.importorskip("gepa")

VAGUE, GOOD = "Answer the question.\n", "Always look it up."
MODEL = "openai:gpt-4o-mini"
COMMAND = ["improve", "golden.csv", "agent.py:agent", "-e", "exact_match", "--model", MODEL]
COMMAND += ["--prompt", "prompt.txt"]
ONE_DRAFT = 39
"""The least budget for 20 examples. It goes to the writer, so no addition is tried."""


class Models:
    """The agent's model is right if told to look things up. The writer gives `drafts` in turn."""

    def __init__(self, server):
        self.server, self.drafts, self.knows = server, [GOOD], lambda n: True
        self.cue, self.before_reply = "look it up", lambda request: None
        server.script = self

    def __call__(self, request):
        self.before_reply(request)
        if request.schema:
            draft = self.drafts[min(len(self.asked), len(self.drafts)) - 1]
            return (
                {"cause": "It guesses.", "new_prompt": draft} if isinstance(draft, str) else draft
            )
        number = int(request.user.split()[-1])
        right = self.cue in request.system and self.knows(number)
        return f"code{number}x" if right else "No idea."

    @property
    def asked(self):
        return [request for request in self.server.requests if request.schema]

    @property
    def trials(self):
        return [(each.system, each.user) for each in self.server.requests if not each.schema]


@pytest.fixture
def models(provider, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("prompt.txt", VAGUE)
    write("golden.csv", "question,answer\n" + "".join(f"door {n},code{n}x\n" for n in range(20)))
    write("settings.py", "from pathlib import Path\nPROMPT = Path('prompt.txt').read_text('utf-8')")
    write(
        "agent.py",
        """
        import json, os, urllib.request
        import gradewell as gw
        from settings import PROMPT

        @gw.trace(kind="llm")
        def chat(messages, model):
            body = json.dumps({"model": model, "messages": messages}).encode()
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
            return json.load(urllib.request.urlopen(urllib.request.Request(url, body, key)))

        def agent(inputs, system=PROMPT, model="gpt-4o-mini"):
            said = {"system": system, "user": inputs["question"]}
            reply = chat([{"role": r, "content": c} for r, c in said.items()], model)
            return reply["choices"][0]["message"]["content"]
        """,
    )
    yield Models(provider)
    for name in [
        name for name in sys.modules if name.startswith(("agent", "settings", "handbook"))
    ]:
        del sys.modules[name]


def improve(target="agent.py:agent", evaluators=("exact_match",), **options):
    defaults = {"prompt": "prompt.txt", "max_calls": ONE_DRAFT, "model": MODEL, "progress": False}
    return gw.improve_prompt(target, "golden.csv", evaluators, **defaults | options)


def improve_by_form(models, *arguments, **options):
    """The quickest search that finds something: the agent needs only the form of the answer."""
    models.cue = "in this form"
    return improve(*arguments, model="none", **options)


def test_an_agent_that_acts_is_improved_with_its_environment_and_user(models):
    def agent(question, environment, system=VAGUE):
        environment["open"] = "look it up" in system
        return "Done."

    cases = [
        {"inputs": {"scenario": f"door {n}"}, "outputs": {"expected_state": {"open": True}}}
        for n in range(20)
    ]
    found = gw.improve_prompt(
        agent,
        cases,
        ["final_state"],
        environment=lambda: {"open": False},
        user=lambda scenario, messages: None if messages else scenario,
        parameter="system",
        max_calls=ONE_DRAFT,
        model=MODEL,
        progress=False,
    )
    assert (found.best.prompt.strip(), found.improved) == (GOOD, True)


def test_a_draft_replays_the_calls_that_its_prompt_does_not_touch(models):
    def agent(inputs, system=VAGUE):
        chat(
            [
                {"role": "system", "content": "Route it."},
                {"role": "user", "content": inputs["question"]},
            ]
        )
        said = {"system": system, "user": inputs["question"]}
        return chat([{"role": role, "content": text} for role, text in said.items()])["content"]

    baseline = gw.evaluate(agent, "golden.csv", ["exact_match"], progress=False)
    models.server.requests.clear()
    found = improve(agent, parameter="system", replay=baseline)
    assert found.improved and {system for system, _ in models.trials} == {GOOD + "\n"}


def held_out():
    return {e.inputs["question"] for e in split(gw.Dataset.load("golden.csv"), 0).held_out}


def test_it_finds_a_prompt_proves_it_on_unseen_examples_and_applies_it_only_if_told(models, capsys):
    held, seen = Path("prompt.txt"), set()
    models.before_reply = lambda _: seen.add(held.stat().st_size)
    found = improve()
    change = found.comparison.scores["exact_match"]
    assert (found.improved, found.prompt, change.fixed, change.pairs) == (True, GOOD + "\n", 8, 8)
    assert f"-{VAGUE}+{GOOD}" in found.diff
    assert (held.read_text(), seen) == (VAGUE, {len(VAGUE)})
    assert found.spending.calls == len(models.server.requests)

    assert not held_out() & {question for _, question in models.trials[:-16]}
    [request] = models.asked
    assert not any(f"{question}\n" in request.user for question in held_out())
    assert all(words in request.user for words in ("No idea.", "[reference]", "failures refused"))
    draft = gw.Experiment.load(found.best.experiment)
    assert (draft.summary().complete, draft.record.metadata["prompt"]) == (True, found.prompt)

    paid = len(models.server.requests)
    assert run_command([*COMMAND, "--max-calls", str(ONE_DRAFT), "--apply"]) == 0
    assert "better on 8 held-out examples" in capsys.readouterr().out
    assert (held.read_text(), len(models.server.requests)) == (GOOD + "\n", paid)


def test_unsure_verdicts_prove_no_prompt_better(models):
    def guess(outputs, reference_outputs):
        return gw.Score(value=reference_outputs["answer"] in outputs.values(), sure=False)

    found = improve_by_form(models, evaluators=[guess], apply=True)
    assert found.best.score == 1
    assert (found.improved, found.applied, Path("prompt.txt").read_text()) == (False, False, VAGUE)


def test_applying_keeps_the_files_form_and_an_edit_made_meanwhile(models):
    Path("prompt.txt").write_bytes("\ufeff질문에 답하세요.\r\n".encode())
    models.cue = "다른 말 없이 답만 다음 형식으로 쓰세요: code<숫자>x"
    assert improve(model="none", apply=True).applied
    written = Path("prompt.txt").read_bytes().decode()
    assert written == f"\ufeff질문에 답하세요.\r\n\r\n{models.cue}\r\n"

    write("prompt.txt", VAGUE)
    models.before_reply = lambda request: write("prompt.txt", "Mine.")
    with pytest.raises(gw.BadInput, match="edited during the search"):
        improve_by_form(models, apply=True, restart=True)
    assert Path("prompt.txt").read_text() == "Mine."


def test_a_prompt_that_is_a_parameter_and_a_score_where_lower_is_better(models):
    def spaces(outputs):
        return gw.Score(value=2.0 + outputs["output"].count(" "), lower_is_better=True)

    found = improve_by_form(models, evaluators=[spaces], prompt="system", max_calls=32)
    assert (found.improved, found.candidates[0].prompt) == (True, VAGUE)
    with pytest.raises(gw.BadInput, match="Did you mean `system`"):
        improve(prompt="sistem")


@pytest.mark.parametrize("max_calls", [ONE_DRAFT, 46, 56])
def test_a_budget_in_calls_holds_and_nothing_better_is_said(models, max_calls, capsys):
    models.drafts = [f"Try harder, take {n}." for n in range(50)]
    assert run_command([*COMMAND, "--max-calls", str(max_calls), "--apply"]) == 0
    assert "Nothing better was found" in capsys.readouterr().out
    assert models.asked
    assert len(models.server.requests) <= max_calls
    assert len(models.trials) == len(set(models.trials))
    assert Path("prompt.txt").read_text() == VAGUE


def test_a_budget_in_money_holds_and_leaves_enough_for_the_verdict(models):
    each = cost_of("gpt-4o-mini", "openai", Usage(100, 20))
    models.drafts = [GOOD, *(f"{GOOD} Take {n}." for n in range(50))]
    parts = split(gw.Dataset.save("golden.csv"), 0)
    unknown = {each.inputs["question"] for each in (parts.rank[0], *parts.learn[:3])}
    models.knows = lambda n: f"door {n}" not in unknown
    found = improve(max_calls=None, max_cost=110 * each)
    assert found.spending.cost == pytest.approx(len(models.server.requests) * each)
    assert (found.improved, "budget" in found.ended) == (True, True)
    assert found.spending.cost <= 110 * each


def test_one_runaway_trial_is_held_to_the_budget_also_on_a_resume(models):
    def agent(question, system=VAGUE):
        while chat(f"{system} {question}") and "look it up" in system:
            pass
        return "No idea."

    limit = 110 * cost_of("gpt-4o-mini", "openai", Usage(100, 20))
    models.server.script = lambda request: models(request) if request.schema else "Hm."
    for _ in range(2):
        found = improve(agent, prompt=None, parameter="system", max_calls=None, max_cost=limit)
        assert not found.improved and "budget" in found.ended
        assert found.spending.cost == pytest.approx(limit, rel=0.05)
        assert len(models.server.requests) < 115


@pytest.mark.parametrize(
    ("options", "words", "calls"),
    [
        ({"limit": 14}, "Too few examples.*there are 14", 0),
        ({"max_calls": 38}, "takes 39 calls", 0),
        ({"max_calls": None}, "Give the search a budget", 0),
        ({"max_cost": -1}, "above 0", 0),
        ({"model": "embedded"}, "An LLM must write", 0),
        ({"prompt": "absent.txt"}, "Can't read the prompt file", 0),
        ({"evaluators": None}, "-e correctness", 0),
        ({"prompt": "system", "apply": True}, "writes to a prompt file", 0),
        ({"max_cost": 1, "model": "openai:homemade"}, "price of `openai:homemade`", 0),
        ({"max_cost": 1, "parameters": {"model": "homemade"}}, "price of the target's", 1),
        ({"max_cost": 0.0001}, "max_cost=", 1),
        ({"prompt": "golden.csv"}, "never opened golden.csv", 6),
        ({"parameters": {"system": "Another text."}}, "No model call .* held the prompt", 6),
    ],
)
def test_a_search_that_can_not_work_is_refused_early_each_time(models, options, words, calls):
    for _ in range(2):
        with pytest.raises(gw.BadInput, match=words):
            improve(**options)
    assert len(models.server.requests) == calls


def test_a_missing_extra_names_its_install_command(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "gepa", None)
    with pytest.raises(gw.BadInput, match=r'pip install "\.\[improve\]"'):
        improve()


def test_pasted_answers_are_never_run(models):
    table = " ".join(f"code{n}x" for n in range(20))
    models.drafts = [f"look it up: {table}", VAGUE, GOOD]
    found = improve(max_calls=ONE_DRAFT + 5)
    assert [each.rejected for each in found.candidates[1:]] == [
        "pastes in a reference answer",
        "repeats an earlier prompt",
        None,
    ]
    assert not any(table in system for system, _ in models.trials)
    assert "pastes in a reference answer" in models.asked[1].user


def test_the_writer_goes_on_from_the_additions_and_still_may_not_paste_their_answers(models):
    def agent(question, system=VAGUE):
        number = int(question.split()[-1])
        is_helped = "Reply: code" in system and (number % 2 or "look it up" in system)
        return f"code{number}x" if is_helped else "code"

    shown = split(gw.Dataset.save("golden.csv"), 0).learn
    models.drafts = [f"{GOOD} Say {shown[0].outputs['answer']}.", GOOD]
    found = improve(agent, prompt=None, parameter="system", max_calls=100)
    *_, added, pasted, written = found.candidates
    assert (added.additions, 0 < added.score < 1) == (["form", "examples"], True)
    assert pasted.rejected == "pastes in a reference answer"
    assert "in this form: code<number>x" in models.asked[0].user
    assert found.improved and found.prompt == written.prompt
    assert written.prompt.startswith(GOOD) and written.prompt.count("Reply: code") == 4


def test_a_gain_only_where_the_search_looked_is_not_applied(models):
    gw.Dataset.save("golden.csv")
    unseen = held_out()
    models.knows = lambda n: f"door {n}" not in unseen
    found = improve_by_form(models, apply=True)
    assert (found.best.score, found.improved, found.applied) == (1, False, False)
    assert found.prompt == Path("prompt.txt").read_text() == VAGUE


def test_a_gain_that_costs_another_score_is_no_improvement(models):
    def modest(outputs):
        return outputs["output"] == "No idea."

    found = improve_by_form(models, evaluators=["exact_match", modest], key="exact_match")
    assert [each.verdict for each in found.comparison.scores.values()] == ["better", "worse"]
    assert not found.improved


def test_a_writer_that_is_denied_stops_the_search(models):
    models.drafts = [Fail(401)]
    with pytest.raises(gw.BadInput, match="API key"):
        improve()
    assert len(models.asked) == 1


def test_a_writer_that_writes_nothing_is_an_error_and_can_be_replaced(models, monkeypatch):
    monkeypatch.setattr(random, "uniform", lambda low, high: 0)  # no pause between tries
    usual, models.drafts = models.drafts, [Raw(b"{}")] * 10
    with pytest.raises(gw.BadInput, match="wrote no prompt"):
        improve()
    models.drafts = usual
    assert improve(max_calls=ONE_DRAFT + 1).improved


def resumes(models, capsys, command, most):
    capsys.readouterr()
    assert run_command(command) == 0
    found = json.loads(capsys.readouterr().out)
    return found["improved"] and len(models.server.requests) <= found["spending"]["calls"] <= most


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
def test_a_search_resumes_after_ctrl_c_within_the_same_budget(models, capsys):
    stopped, first = threading.Event(), threading.Lock()

    def interrupt(_):
        if len(models.server.requests) >= 15:
            if first.acquire(blocking=False):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            stopped.wait(60)

    models.before_reply = interrupt
    command = [*COMMAND, "--max-calls", str(ONE_DRAFT), "--json"]
    assert run_command(command) == 3
    stopped.set()
    assert "same `improve` again" in capsys.readouterr().err
    assert resumes(models, capsys, command, ONE_DRAFT) and len(models.asked) == 1


def test_a_search_that_is_killed_in_its_verdict_resumes_within_the_same_budget(models, capsys):
    reached, stopped = threading.Event(), threading.Event()

    def pause(_):
        if len(models.server.requests) >= 16:
            reached.set()
            stopped.wait(60)

    models.cue, models.before_reply = "in this form", pause
    command = [each.replace(MODEL, "none") for each in COMMAND] + ["--max-calls", "36", "--json"]
    with start_gradewell(*command) as process:
        assert reached.wait(60)
        process.kill()
        process.communicate(timeout=60)
    stopped.set()
    assert resumes(models, capsys, command, 36)


def test_the_handbook_starters_agent(models, monkeypatch, capsys):
    pytest.importorskip("langgraph")
    run_command(["init", "handbook", "starter"])
    monkeypatch.chdir("starter")
    monkeypatch.setenv("OPENAI_MODEL", "scripted")
    monkeypatch.setenv("MODEL_PROVIDER", "openai")

    def model(request):
        question, last = request.messages[1][1], request.messages[-1][1]
        steps = [
            ToolUse("search_faq", {"question": question}),
            ToolUse("pick_document", {"question": question}),
            ToolUse("search_document", {"name": last.split("\n")[0], "question": question}),
            last,
        ]
        return steps[len(request.called)] if "`search_faq`" in request.system else "Probably."

    models.server.script = model
    capsys.readouterr()
    command = (
        "improve golden.csv handbook_agent/llm.py:vague -e retrieval --prompt prompts/vague.txt"
    )
    assert run_command([*command.split(), "--limit", "20", "--max-calls", "36", "--json"]) == 0
    rule = "call the tool that fits: `search_faq`, `pick_document`, `search_document`."
    assert rule in json.loads(capsys.readouterr().out)["prompt"]
