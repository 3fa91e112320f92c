from support.traced import named, trial_of

import gradewell as gw


def test_an_evaluator_written_for_langsmith_walks_the_runs():
    search = gw.trace(kind="tool", name="search")(lambda topic: ["leave.md"])
    plan = gw.trace(name="plan")(lambda: search("leave"))
    runs = []

    def used_search(run, example):
        runs.append(run)
        tool = run.child_runs[0].child_runs[0]
        return tool.run_type == "tool" and tool.inputs.pop("topic") == "leave"

    trial = trial_of(lambda inputs: {"sources": plan()}, evaluators=[used_search])

    (run,) = runs
    assert trial.scores["used_search"].value == 1
    assert (run.id.hex, run.inputs, run.outputs) == (trial.id, trial.inputs, trial.outputs)
    assert run.child_runs[0].parent_run_id == run.trace_id == run.id
    assert run.start_time <= run.child_runs[0].start_time <= run.end_time
    assert (run.measures.tool_calls, run.error, run.status) == (1, None, "success")
    assert named(trial, "search").inputs == {"topic": "leave"}
