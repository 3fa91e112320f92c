import pytest
from support.commands import gradewell, write

import gradewell as gw
from gradewell.evaluators import tool_calls


def examples(wording):
    return [{"inputs": {"n": n}, "outputs": {"is": wording(n) if n else "0"}} for n in range(20)]


def same(outputs, reference_outputs) -> bool:
    return reference_outputs["is"].split()[-1] == str(outputs["output"])


def run(right, wording=str, evaluators=(same,), **options):
    def agent(inputs):
        return inputs["n"] if inputs["n"] < right else -1

    return gw.evaluate(agent, examples(wording), list(evaluators), progress=False, **options)


@pytest.mark.parametrize("exported", [False, True])
def test_rewording_references_does_not_cost_the_baseline(exported):
    baseline = run(20, num_repetitions=2)
    baseline.export("baseline.jsonl")
    before, against = baseline.summary(), "baseline.jsonl" if exported else baseline
    unchanged = run(20, "it is {}".format, gate=gw.Gate(against=against))
    with pytest.raises(gw.GateMissed, match=r"same is worse: 1 to 0\.05"):
        run(1, "it is {}".format, gate=gw.Gate(against=against))
    [contrast] = gw.compare(against, unchanged).candidates
    assert contrast.pairs == 20 and "Changed references: 19" in contrast.notes[-1]
    assert baseline.summary() == before and len(gw.Experiment.all()) == 3


def test_a_corrected_reference_changes_the_baselines_verdict():
    baseline, candidate = run(20), run(20, lambda n: str(n + (n < 5)))
    change = gw.compare(baseline, candidate).scores["same"]
    assert (change.baseline, change.candidate, change.broken) == (0.8, 0.8, 0)


def test_a_laxer_grader_makes_no_agent_better():
    def at_most(limit):
        return gw.evaluator(lambda outputs: outputs["output"] <= limit, key="small")

    strict, lax = (run(20, evaluators=[at_most(limit)]) for limit in (5, 500))
    change = gw.compare(strict, lax).scores["small"]
    assert (change.verdict, change.fixed) == ("undecided", 0)
    strict.export("strict.jsonl")
    lax.export("lax.jsonl")
    assert gw.compare("strict.jsonl", "lax.jsonl").scores["small"].verdict == "undecided"


def test_a_new_score_is_given_to_the_baseline_too():
    def positive(outputs) -> bool:
        return outputs["output"] >= 0

    gate = gw.Gate(against=run(10))
    assert run(10, evaluators=[same, positive], gate=gate)


def test_a_rating_of_one_is_no_pass():
    rating = gw.evaluator(lambda outputs: 1, key="rating")
    with pytest.raises(gw.GateMissed, match="rating is 1, below the minimum of 4") as missed:
        run(20, evaluators=[rating], gate=gw.Gate(min={"rating": 4}))
    assert missed.value.experiment.summary().scores["rating"].passed is None


def test_the_summary_says_when_nobody_reviewed_the_examples():
    data = [each | {"metadata": {"status": "model-written"}} for each in examples(str)[:3]]
    experiment = gw.evaluate(lambda inputs: 0, data + examples(str)[3:], [same], progress=False)
    assert experiment.summary().unreviewed == 3


def test_commands_grade_again_with_the_evaluators_that_the_run_named():
    def golden(wording):
        write(
            "golden.csv", "question,answer\n" + "".join(f"q {n},{wording} {n}\n" for n in range(9))
        )

    code = """
        def good(inputs):
            return inputs["question"][-1]

        def bad(inputs):
            return "0"

        def ends(outputs, reference_outputs):
            print("noise")
            return reference_outputs["answer"][-1] == outputs["output"]
        """
    write("agent.py", code)
    golden("is")
    gradewell("run", "golden.csv", "agent.py:good", "-e", "agent.py:ends")
    gradewell("export", "latest", "baseline.jsonl")
    golden("it is")
    against = "--against", "baseline.jsonl", "--json"
    ran = gradewell("run", "golden.csv", "agent.py:bad", "-e", "agent.py:ends", *against)
    assert ran.code == 1 and ran.json["gate"]["comparison"]["scores"]["ends"]["broken"] == 8
    compared = gradewell("compare", "baseline.jsonl", "latest", "--json").json
    assert compared["scores"]["ends"]["verdict"] == "worse"


@pytest.mark.parametrize("exported", [False, True])
def test_a_baseline_without_its_traces_is_not_taken_to_have_failed(exported):
    @gw.trace(kind="tool")
    def search():
        return "found"

    @gw.trace(kind="tool")
    def refund():
        return "done"

    def evaluate(tool, evaluator, **options):
        return gw.evaluate(
            lambda inputs: tool(), examples(str), [evaluator], progress=False, **options
        )

    baseline = evaluate(search, tool_calls(["search"]))
    baseline.export("baseline.jsonl")
    gate = gw.Gate(against="baseline.jsonl" if exported else baseline)
    with pytest.raises(gw.GateMissed) as missed:
        evaluate(refund, tool_calls(["search"], mode="exact"), gate=gate)
    assert missed.value.result.complete != exported
