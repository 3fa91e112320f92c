"""The migration itself: kills, other processes, a full disk, and stores that can't be changed."""

import os
import shutil
import sqlite3
import subprocess
import time
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from support.commands import COMMAND, gradewell
from support.faults import at_random_moments, posix_only, started
from support.released import STORE, raw_connection, restore
from support.services import need

import gradewell as gw
from gradewell.records.errors import StoreError
from gradewell.store.database import open_store
from gradewell.store.migrations import format_0002
from gradewell.store.migrations.formats import read_format

REPETITIONS = 600
# The first trial of `baseline`, again and again, so that the migration takes a while.
ENLARGE = f"""
    CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
        (SELECT 2 UNION SELECT i + 1 FROM n WHERE i + 1 < {REPETITIONS}) SELECT i FROM n;
    CREATE TEMP TABLE t AS SELECT * FROM trials ORDER BY experiment_pk, revision LIMIT 1;
    INSERT INTO trials (id, experiment_pk, revision, repetition, status)
        SELECT printf('%032x', i), experiment_pk, revision, i, status FROM t, n;
    INSERT INTO spans (id, trace_id, experiment_pk, name, kind, started_at, outputs)
        SELECT printf('%032x', i), printf('%032x', i), experiment_pk, 'agent', 'chain', 1,
            printf('{{"answer":"%d%.1500c"}}', i, 'x') FROM t, n;
    UPDATE experiments SET repetitions = {REPETITIONS} WHERE name = 'run';
"""


def assert_whole():
    answers = [trial.outputs["answer"] for trial in gw.Experiment.load("baseline").stream()]
    made_up = [f"{n}{'x' * 1500}" for n in range(2, REPETITIONS)]
    assert answers == ["15일", "15일", *made_up, "十五天", "十五天", "Nobody", "Nobody"]


def old_rows():
    with raw_connection() as database:
        names = ("alembic_version", *format_0002.OLD_TABLES)
        return {name: set(database.execute(f"SELECT * FROM {name}")) for name in names}


@posix_only
@at_random_moments
def test_a_kill_loses_nothing(any_store, moment):
    restore(changes=ENLARGE)
    with started("list") as process:
        assert process.stderr.readline().startswith("Upgrading the store")
        time.sleep(0.3 * moment**2)
    assert_whole()


def test_a_fault_in_the_last_step_changes_nothing(any_store, monkeypatch):
    def fail(migration):
        migration.connection.exec_driver_sql("SELECT * FROM absent")

    restore()
    before = old_rows()
    monkeypatch.setattr(format_0002, "STEPS", (*format_0002.STEPS, fail))
    with pytest.raises(StoreError, match=r"(?s)could not be upgraded.*absent.*Nothing was changed"):
        open_store()
    assert old_rows() == before


def test_of_two_processes_one_migrates_and_the_other_waits(any_store):
    restore(changes=ENLARGE)
    with started("list") as first:
        assert first.stderr.readline().startswith("Upgrading the store")
        assert_whole()
        assert "baseline" in first.stdout.read()
        assert (first.wait(), "now has format" in first.stderr.read()) == (0, True)


@posix_only
def test_a_full_disk_is_a_clear_error_and_changes_nothing():
    import resource

    restore(changes=ENLARGE)
    before = STORE.read_bytes()
    limit = resource.RLIMIT_FSIZE, (300_000, 300_000)
    ran = gradewell("list", preexec_fn=lambda: resource.setrlimit(*limit))
    assert ran.refused("could not be upgraded", "Nothing was changed", "free disk space")
    assert STORE.read_bytes() == before
    assert_whole()


def test_the_file_does_not_keep_the_space_of_the_old_tables():
    restore(changes=ENLARGE)
    before = STORE.stat().st_size
    open_store()
    assert sum(path.stat().st_size for path in STORE.parent.glob("store.db*")) < 1.2 * before
    gw.Experiment.load("baseline").delete()
    assert STORE.stat().st_size < before / 3  # an empty table or index still takes a page


def test_deleting_shrinks_postgresql_though_newer_rows_follow(postgres):
    def size():
        with raw_connection() as database:
            tables = "FROM pg_class WHERE relnamespace = current_schema::regnamespace"
            return database.execute(f"SELECT sum(pg_table_size(oid)) {tables}").fetchone()[0]

    def run(name, count):
        data = [{"inputs": {"n": n}} for n in range(count)]
        return gw.evaluate(lambda inputs: os.urandom(4000).hex(), data, name=name, progress=False)

    large, _ = run("large", 600), run("small", 2)
    before = size()
    large.delete()
    assert size() < before - 2_000_000
    assert len(gw.Experiment.load("small").trials()) == 2


@posix_only
def test_a_read_only_file_is_shown_through_a_copy(tmp_path):
    restore()
    before = STORE.read_bytes()
    STORE.chmod(0o400)
    STORE.parent.chmod(0o500)
    # Permissions bind root only without its capabilities.
    as_user = (
        [] if os.getuid() else [need(shutil.which("setpriv"), "setpriv"), "--bounding-set=-all"]
    )
    (temporary := tmp_path / "temporary").mkdir()
    os.environ["TMPDIR"] = str(temporary)
    ran = subprocess.run([*as_user, *COMMAND, "show", "baseline"], capture_output=True, text=True)
    assert (ran.returncode, "4 of 6 passed" in ran.stdout) == (0, True), ran.stderr
    assert (STORE.read_bytes(), list(temporary.iterdir())) == (before, [])


def test_a_read_only_connection_reads_a_copy_and_refuses_changes(postgres):
    restore()
    os.environ["GRADEWELL_STORE"] = postgres.replace(
        "options=", "options=-cdefault_transaction_read_only%3Don%20"
    )
    experiment = gw.Experiment.load("baseline")
    assert experiment.summary().scores["correctness"].passed == 4
    assert gw.Project.load("shop").report().feedback["thumb"].mean == 1
    with pytest.raises(StoreError, match="readonly"):
        experiment.tag("best")
    assert old_rows()["alembic_version"] == {("0001",)}


def test_an_administrator_leaves_the_owner_and_the_grants_as_they_were(postgres):
    restore()
    owner, writer = (f"role_{uuid.uuid4().hex}" for _ in range(2))
    with raw_connection() as admin:
        [schema] = admin.execute("SELECT current_schema").fetchone()
        admin.execute(f"CREATE ROLE {owner}; CREATE ROLE {writer}")
        try:
            admin.execute(f"GRANT ALL ON SCHEMA {schema} TO {owner}, {writer}")
            for name in ("alembic_version", *format_0002.OLD_TABLES):
                admin.execute(f"ALTER TABLE {name} OWNER TO {owner}")
                admin.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {name} TO {writer}")
            open_store()
            owners = "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = current_schema"
            assert admin.execute(owners).fetchall() == [(owner,)]
            as_writer = postgres.replace("options=", f"options=-crole%3D{writer}%20")
            os.environ["GRADEWELL_STORE"] = as_writer
            ran = gw.evaluate("builtins:str", "golden", ["exact_match"], progress=False)
            assert ran.summary().scores["exact_match"].graded == 3
        finally:
            admin.execute(f"DROP OWNED BY {owner}, {writer}; DROP ROLE {owner}, {writer}")


def test_a_newer_format_under_the_old_version_table_is_refused_untouched():
    restore(changes="UPDATE alembic_version SET version_num = '0009'")
    before = STORE.read_bytes()
    with pytest.raises(StoreError, match=r"has format 0009.*Upgrade gradewell"):
        open_store()
    assert STORE.read_bytes() == before


@pytest.mark.parametrize("theirs", [[], [("ae10",)]])
def test_only_our_row_leaves_alembics_table(any_store, theirs):
    restore(changes="INSERT INTO alembic_version VALUES ('ae10')" if theirs else "")
    with open_store().read() as connection:
        assert read_format(connection, "") == "0002"
        assert connection.dialect.has_table(connection, "alembic_version") == bool(theirs)
        if theirs:
            assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == theirs


def test_it_waits_for_an_older_release_to_end_its_run():
    restore()
    Path(".gradewell/running").mkdir()
    with closing(sqlite3.connect(f".gradewell/running/{'a' * 32}")) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="an older gradewell is running an experiment"):
            open_store()
    assert gw.Experiment.load("baseline").name == "run"


def test_the_writes_of_an_older_release_fail_after_the_migration():
    """Each of its transactions on trials, spans, scores or labels uses one of these tables."""
    restore()
    with raw_connection() as older:
        older.execute("SELECT * FROM spans").fetchall()
        open_store()
        for table in ("stamps", "scores", "labels", "feedback", "ledger"):
            with pytest.raises(sqlite3.OperationalError, match="no such table"):
                older.execute(f"DELETE FROM {table}")


def test_resume_manifests_move_and_the_users_files_stay():
    restore()
    Path(".gradewell/recipes").mkdir()
    for name in (f"{'a' * 32}.json", "soup.json"):
        Path(".gradewell/recipes", name).write_text("{}")
    open_store()
    found = sorted(path.as_posix() for path in Path().glob(".gradewell/*/*.json"))
    assert found == [".gradewell/recipes/soup.json", f".gradewell/resume_manifests/{'a' * 32}.json"]
