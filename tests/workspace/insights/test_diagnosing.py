import gzip
import json
from random import Random

import pytest
from support import planted
from support.commands import gradewell, write
from support.provider_server import Fail, Say, ToolUse

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.wire.transcript import transcript_of

TUTORIAL = "3 of 3 failures called no tool; 0 of 11 passes did"
EXAMPLES = [
    {"id": f"q{n}", "inputs": {"question": f"질문 {n}"}, "outputs": {"answer": "15일"}}
    for n in range(14)
]
UNLUCKY = ("질문 2", "질문 7", "질문 11")


@gw.trace(kind="tool")
def search(question):
    return "15일"


def agent(inputs):
    return {"answer": "20일" if inputs["question"] in UNLUCKY else search(inputs["question"])}


def tutorial(target=agent, **options):
    return gw.evaluate(target, EXAMPLES, ["exact_match"], **{"progress": False} | options)


def test_the_tutorial_in_the_summary_the_library_and_the_command(capsys):
    experiment = tutorial(name="first", progress=True)
    assert f"{TUTORIAL}.\nMore: gradewell diagnose first" in capsys.readouterr().err
    [finding] = gw.diagnose(experiment).findings
    failed = [trial.id for trial in experiment if not trial.scores["exact_match"]]
    assert (finding.summary, finding.trial_ids) == (TUTORIAL, failed)
    [shown] = gradewell("diagnose", "first", "--json").json["findings"]
    assert (shown["summary"], shown["example_ids"]) == (TUTORIAL, ["q2", "q7", "q11"])
    assert run_command(["diagnose"]) == 0
    assert "q7  질문 7" in capsys.readouterr().out
    assert run_command(["diagnose", "--key", "exact"]) == 2
    assert run_command(["diagnose", "--most-trials", "0"]) == 2


def test_an_llm_agent_whose_replies_are_cut_off(provider):
    agents = pytest.importorskip("langchain.agents")
    from langchain_openai import ChatOpenAI

    def look_up(question: str) -> str:
        """Search."""
        return "15일"

    def model(request):
        if not request.called:
            return ToolUse("look_up", {"question": "연차"})
        return Say("1", cut_off=True) if request.messages[0][1] in UNLUCKY else "15일"

    provider.script = model
    [finding] = gw.diagnose(tutorial(agents.create_agent(ChatOpenAI(), [look_up]))).findings
    assert finding.summary.startswith(
        "3 of 3 failures had a reply cut off at the token limit; 0 of"
    )


@pytest.mark.parametrize(
    ("response", "cut_off"),
    [
        ({"choices": [{"finish_reason": "length"}]}, True),
        ({"stop_reason": "max_tokens"}, True),
        ({"candidates": [{"finishReason": "MAX_TOKENS"}]}, True),
        ({"incomplete_details": {"reason": "max_output_tokens"}}, True),
        ({"generations": [[{"generation_info": {"finish_reason": "length"}}]]}, True),
        ({"stop_reason": "end_turn", "unit": "length"}, False),
    ],
)
def test_each_providers_word_for_a_cut_off(response, cut_off):
    assert transcript_of({}, response, []).cut_off is cut_off


def test_a_run_of_pytest(pytester, project, monkeypatch):
    monkeypatch.setenv("GRADEWELL_STORE", str(project / ".gradewell"))
    pytester.makepyfile("""
        import pytest, gradewell as gw

        @gw.trace(kind="tool")
        def search(): return "found"

        @pytest.mark.gradewell
        @pytest.mark.parametrize("n", range(14))
        def test_answers(n):
            assert n not in (2, 7, 11) and search()
    """)
    pytester.runpytest_subprocess("-p", "no:langsmith_plugin").assert_outcomes(passed=11, failed=3)
    assert [each.summary for each in gw.diagnose("latest").findings] == [TUTORIAL]


def test_a_crash_is_not_taken_for_an_agent_that_calls_no_tool():
    def crashing(inputs):
        return agent(inputs) if inputs["question"] not in UNLUCKY else 1 / 0

    [finding] = gw.diagnose(tutorial(crashing)).findings
    assert (finding.pattern, finding.also) == ("ended in an error (`ZeroDivisionError`)", [])


def test_without_failures_or_without_passes(capsys):
    tutorial(lambda inputs: "15일", progress=True)
    assert "diagnose" not in capsys.readouterr().err
    assert run_command(["diagnose"]) == 0
    assert "Nothing failed." in capsys.readouterr().out
    diagnosis = gw.diagnose(tutorial(lambda inputs: "죄송하지만 잘 모르겠습니다."))
    assert diagnosis.findings == []
    assert [each.summary for each in diagnosis.observations] == [
        "14 of 14 failures refused, or said that they had no answer"
    ]


def test_the_right_document_and_a_wrong_answer_is_counted_though_passes_had_it_too():
    rows = [planted.graded(planted.row_of(Random(0), n, set()), n % 4 > 0) for n in range(10, 50)]
    diagnosis = gw.diagnose(gw.score(rows, progress=False))
    assert diagnosis.findings == []
    assert [each.summary for each in diagnosis.observations] == [
        "10 of 10 failures retrieved the right document and were still wrong; "
        "30 of 30 passes retrieved it"
    ]


def test_a_large_experiment_is_sampled_and_says_so():
    experiment = gw.score(planted.planted_run(Random(1), "refusal"), progress=False)
    diagnosis = gw.diagnose(experiment, most_trials=60)
    assert (diagnosis.passes, diagnosis.passes_read, diagnosis.sampled) == (80, 40, True)
    assert "of 20 sampled failures refused" in diagnosis.findings[0].summary


def test_users_text_stays_text(capsys):
    def row(n):
        team = "[red]\x1b[2J" if n % 3 == 0 else "b"
        given = {"inputs": {"q": f"{n:03}"}, "outputs": {"a": "x"}, "metadata": {"team": team}}
        return planted.graded(given | {"reference_outputs": {}}, n % 3 > 0)

    gw.score([row(n) for n in range(30)], progress=False)
    assert run_command(["diagnose"]) == 0
    assert r"10 of 10 failures had `team` = `[red]\x1b[2J`" in capsys.readouterr().out


def test_the_recorded_airline_runs(shared):
    runs = json.loads(
        gzip.decompress((shared / "trajectories/gpt-4o-airline.json.gz").read_bytes())
    )
    lines = [{"task": run["task_id"], "traj": run["traj"], "label": run["reward"]} for run in runs]
    write("runs.jsonl", "\n".join(map(json.dumps, lines)))
    columns = gw.Columns(input=("task",), output=("traj",), label=("label",))
    experiment = gw.score("runs.jsonl", columns=columns, progress=False)
    diagnosis = gw.diagnose(experiment)
    assert (diagnosis.key, diagnosis.failures, diagnosis.passes) == ("label", 116, 84)
    assert diagnosis.findings[0].kind.startswith("tool_")
    assert diagnosis.findings[0].failures > 5 * diagnosis.findings[0].passes


def test_an_llm_groups_the_failures_and_suggests_a_change(provider, capsys):
    groups = [{"reason": "Guessed.", "failures": [1]}, {"reason": "Stale.", "failures": [1, 2, 3]}]
    provider.script = lambda _: {"groups": groups, "change": "Always search.", "fixes": [3, 1]}
    experiment = tutorial()
    assert (gw.diagnose(experiment).suggestion, provider.requests) == (None, [])
    suggestion = gw.diagnose(experiment, judge="openai:judge").suggestion
    assert [(each.reason, each.example_ids) for each in suggestion.groups] == [
        ("Stale.", ["q7", "q11"]),
        ("Guessed.", ["q2"]),
    ]
    assert suggestion.example_ids == ["q2", "q11"]
    assert run_command(["diagnose", "--judge", "openai:judge"]) == 0
    assert "Suggestion from openai:judge" in capsys.readouterr().out
    [request] = provider.requests
    assert all(words in request.user for words in (TUTORIAL, "질문 7", "20일", "failed"))


@pytest.mark.parametrize(
    "reply", [Fail(401), {"groups": [{"reason": "?", "failures": []}], "change": "", "fixes": []}]
)
def test_the_findings_outlive_a_judge_that_fails(provider, reply):
    provider.script = lambda _: reply
    diagnosis = gw.diagnose(tutorial(), judge="openai:judge")
    assert (diagnosis.findings[0].summary, diagnosis.suggestion) == (TUTORIAL, None)
    assert "There is no suggestion" in diagnosis.notes[0]
