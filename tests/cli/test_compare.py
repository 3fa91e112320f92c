import pytest
from support.commands import gradewell, write

RUN = ("run", "golden.csv", "-e", "exact_match")


@pytest.fixture(autouse=True)
def agents():
    rows = "".join(f"질문 {n},{n},{'faq' if n < 7 else 'leave'}\n" for n in range(14))
    write("golden.csv", "question,answer,source\n" + rows)
    write(
        "agent.py",
        """
        def good(inputs):
            return inputs["question"].split()[1]

        def vague(inputs):
            return "모름" if int(good(inputs)) < 3 else good(inputs)

        def broken(outputs):
            raise RuntimeError("no verdict")
        """,
    )


def test_the_tutorial_is_undecided():
    gradewell(*RUN, "agent.py:vague", "--name", "vague")
    gradewell(*RUN, "agent.py:good", "--name", "good")
    change = gradewell("compare", "vague", "good", "--json").json["scores"]["exact_match"]
    assert [change[name] for name in ("p", "fixed", "broken", "verdict")] == [
        0.25,
        3,
        0,
        "undecided",
    ]
    shown = " ".join(gradewell("compare", "good", "vague", "good").out.split())
    assert "examples would show it" in shown and "질문 2" in shown and "did not change" in shown
    groups = gradewell("show", "vague", "--by", "source", "--json").json["by"]["groups"]
    assert [group["scores"]["exact_match"]["mean"] for group in groups.values()] == [4 / 7, 1]


def test_gates_set_the_exit_code(project, monkeypatch):
    assert gradewell(*RUN, "agent.py:good", "--min", "exact_match=90%").code == 0
    gradewell("export", "latest", "baseline.jsonl")
    monkeypatch.setenv("GRADEWELL_STORE", str(project / "empty"))
    missed = gradewell(*RUN, "agent.py:vague", "--against", "baseline.jsonl")
    assert missed.code == 1 and "detectable drop is 0.43" in " ".join(missed.out.split())
    assert gradewell("show", "--against", "baseline.jsonl", "--tolerance", "0.3").code == 0
    assert gradewell("resume", "--min", "exact_match=0.9", "--json").json["gate"]["passed"] is False
    assert gradewell("show", "--min", "exact_match").refused("KEY=X")
    assert gradewell("show", "--min", "correctness=0.5").refused("no score `correctness`")
    assert gradewell("score", "latest", "-e", "agent.py:broken", "--min", "exact_match=1").code == 3


def test_compare_shows_which_file_changed():
    write("prompted.py", "def agent(inputs):\n    return open('prompt.txt').read()\n")
    for name in ("brief", "thorough"):
        write("prompt.txt", f"Be [red]{name}.\n")
        gradewell(*RUN, "prompted.py:agent", "--name", name)
    shown = gradewell("compare", "brief", "thorough").out
    assert "prompt.txt (changed)" in shown and "+Be [red]thorough." in shown
    assert "prompted.py" not in shown
