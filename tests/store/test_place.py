"""A store among other people's files, databases and accounts."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.commands import COMMAND, write
from support.services import need

import gradewell as gw
from gradewell.records.errors import StoreError
from gradewell.store.database import open_store

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


def run():
    data = [{"question": "a", "answer": "b"}]
    return gw.evaluate("builtins:str", data, ["exact_match"], name="r", progress=False)


@posix
@pytest.mark.parametrize(
    ("place", "theirs"),
    [
        ("new/store", []),
        (".gradewell", [".gradewell/notes.txt"]),
        ("evals", ["evals/cases.csv"]),
        (".", [".gitignore", "agent.py"]),
        ("sqlite:///results.db", ["agent.py"]),
    ],
)
def test_a_new_store_is_private_and_git_ignores_nothing_else(place, theirs):
    subprocess.run(["git", "init", "-q"], check=True)
    for name in theirs:
        write(name, "mine")
    os.environ["GRADEWELL_STORE"] = place
    folder = run().store.folder

    status = ["git", "ls-files", "--others", "--exclude-standard"]
    assert subprocess.check_output(status, text=True).split() == theirs
    assert all(Path(name).read_text().startswith("mine") for name in theirs)
    made = [*Path().rglob("*.db*"), folder / "resume_manifests", folder / "running"]
    assert len(made) > 2
    assert not any(path.stat().st_mode & 0o077 for path in made if path.exists())


@posix
@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_read_only_store_can_be_read(is_in_use):
    store = run().store
    if not is_in_use:
        shutil.copytree(".gradewell", "copy", ignore=shutil.ignore_patterns("store.db*"))
        with store.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO 'copy/store.db'")
        with closing(sqlite3.connect("copy/store.db")) as database:
            database.execute("PRAGMA journal_mode = WAL")
        os.environ["GRADEWELL_STORE"] = "copy"
    folder = Path(os.environ.get("GRADEWELL_STORE", ".gradewell"))
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o500 if path.is_dir() else 0o400)
    # Permissions bind root only without its capabilities.
    as_user = (
        [] if os.getuid() else [need(shutil.which("setpriv"), "setpriv"), "--bounding-set=-all"]
    )

    def ran(line):
        return subprocess.run([*as_user, *COMMAND, *line.split()], capture_output=True, text=True)

    assert "exact_match" in ran("show r").stdout
    assert ran("export r out.csv").returncode == 0
    refused = ran("tag r best")
    assert (refused.returncode, "readonly" in refused.stderr) == (2, True)


@pytest.mark.parametrize("version", ["ae10", "0001"])
def test_a_store_shares_a_database_with_an_application_that_uses_alembic(version):
    with closing(sqlite3.connect("app.db")) as database:
        database.execute(f"CREATE TABLE alembic_version AS SELECT '{version}' AS version_num")
        os.environ["GRADEWELL_STORE"] = "sqlite:///app.db"
        run()
        assert gw.Experiment.load("r").summary().scores["exact_match"].graded == 1
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [(version,)]


def test_a_database_that_has_one_of_our_table_names_is_left_alone():
    with closing(sqlite3.connect("app.db")) as database:
        database.execute("CREATE TABLE sessions (id)")
    before = Path("app.db").read_bytes()

    with pytest.raises(StoreError, match="belongs to another application"):
        open_store("sqlite:///app.db")
    assert Path("app.db").read_bytes() == before
