import json
from pathlib import Path

import pytest
from support.commands import Ran, gradewell, write

from gradewell.cli.app import run_command

CSV = "질문,정답,출처\n연차는?,15일,휴가.md\n병가는?,5일,휴가.md\n월급날은?,25일,급여.md\n"


@pytest.fixture
def dataset(capsys):
    """Runs a `dataset` command in this process, with `golden` imported."""

    def run(*arguments):
        code = run_command(["dataset", *arguments])
        return Ran(code, *capsys.readouterr())

    Path("golden.csv").write_bytes(CSV.encode("cp949"))
    run.imported = run("import", "golden.csv", "--name", "golden", "--description", "규정")
    return run


def test_import_says_how_the_file_was_read_and_what_changed(dataset):
    assert dataset.imported.out == "Stored `golden`: version 1, 3 examples.\n"
    assert "Input: `질문`; reference: `정답`; metadata: `출처`." in dataset.imported.err
    again = dataset("import", "golden.csv", "--name", "golden")
    assert again.out == "`golden` is unchanged: version 1, 3 examples.\n"
    write("golden.csv", CSV.replace("15일", "20일"))
    assert dataset("diff", "golden", "golden.csv").out.startswith("1 changed.")
    changed = dataset("import", "golden.csv", "--name", "golden")
    assert changed.out == "Stored `golden`: version 2, 3 examples (1 changed).\n"
    lines = [line.strip() for line in dataset("diff", "golden").out.splitlines()]
    assert lines[-2:] == ["- outputs.정답: 15일", "+ outputs.정답: 20일"]


def test_a_corrected_file_updates_and_a_version_is_restored_under_a_new_name(dataset, monkeypatch):
    monkeypatch.setenv("GRADEWELL_AUTHOR", "민지")
    write("fix.csv", "질문,정답\n연차는?,20일\n")
    assert "there twice" in dataset("add", "golden", "fix.csv").err
    assert dataset("rename", "golden", "규정").out == "`golden` is now `규정`.\n"
    assert dataset("restore", "규정@1").out.endswith("version 3, 3 examples (1 removed).\n")
    assert dataset("update", "규정", "fix.csv").out.endswith("version 4, 3 examples (1 changed).\n")
    assert "restored from version 1, by 민지" in dataset("show", "규정").out
    assert dataset("list", "--json").json["datasets"][0]["author"] == "민지"


def test_every_command_has_json(dataset):
    def ask(*arguments):
        return dataset(*arguments, "--json").json

    assert ask("tag", "golden", "base")["tags"] == ["base"]
    added = ask("add", "golden", "--set", "질문=야근은?", "--set", "정답=['없음', '0']")
    assert (added["version"], added["size"], added["added"]) == (2, 4, 1)
    assert (
        ask("edit", "golden", "병가는?", "--set", "metadata.owner=김", "--split", "test")["changed"]
        == 1
    )
    assert ask("remove", "golden", "연차는?")["removed"] == 1
    diff = ask("diff", "golden@base")
    assert diff["added"][0]["outputs"] == {"정답": ["없음", "0"]}
    assert diff["changed"][0]["after"]["metadata"] == {"출처": "휴가.md", "owner": "김"}
    assert ask("export", "golden", "test.jsonl", "--split", "test")["size"] == 1
    assert json.loads(Path("test.jsonl").read_bytes())["inputs"] == {"질문": "병가는?"}
    ask("split", "golden", "train=2", "test=1")
    shown = ask("show", "golden")
    assert (shown["splits"], len(shown["versions"])) == ({"train": 2, "test": 1}, 5)
    assert ask("show", "golden@base", "연차는?")["outputs"] == {"정답": "15일"}
    assert ask("edit", "golden", "--description", "새 규정")["description"] == "새 규정"
    assert ask("check", "golden")["findings"] == []
    assert [each["name"] for each in ask("list")["datasets"]] == ["golden"]
    assert ask("delete", "golden") == {"deleted": "golden"}
    assert ask("list") == {"datasets": []}


def test_a_sample_is_stored_or_written_and_run_draws_the_same(dataset):
    choice = "--per", "source=1", "--seed", "1"
    sample = dataset("sample", "golden", *choice, "--json").json
    assert (sample["name"], sample["size"]) == ("golden-sample", 2)
    assert "written to two.xlsx" in dataset("sample", "golden.csv", *choice, "--to", "two.xlsx").out
    assert dataset("diff", "golden-sample", "two.xlsx").out.strip() == "No difference."
    write("agent.py", "def answer(inputs): return inputs['질문']")
    assert gradewell("run", "golden", "agent.py:answer", *choice, "--json").json["trials"] == 2
    gradewell("export", "latest", "ran.csv")
    assert dataset("diff", "golden-sample", "ran.csv").out.strip() == "No difference."


def test_a_file_is_checked_and_shown_without_being_stored(dataset):
    write("new.csv", CSV + "연차는,[red]20일\x1b[2J,휴가.md\n")
    checked = dataset("check", "new.csv")
    assert (checked.code, dataset("check", "new.csv", "--strict").code) == (0, 1)
    assert "One question has 2 different references." in checked.out
    for ran in (checked, dataset("show", "new.csv")):
        assert "[red]20일\\x1b[2J" in ran.out
    assert "new.csv" not in dataset("list").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("show goldn", "Did you mean `golden`"),
        ("sample golden", "--per source=2"),
        ("export golden out.pdf", ".xlsx"),
        ("add golden", "--set"),
        ("add golden --set 정답=1", "needs an input"),
        ("edit golden 연차는? --set answr=1", "no field `answr`"),
        ("edit golden --set 정답=1", "Name an example"),
        ("split golden train", "train=0.8"),
        ("delete golden@1", "can't be deleted alone"),
        ("check golden --input 정답", "when you import it"),
    ],
)
def test_bad_usage_is_one_message(dataset, arguments, words):
    assert dataset(*arguments.split()).refused(words)
    assert dataset("list", "--json").json["datasets"][0]["version"] == 1
