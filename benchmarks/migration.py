"""Migrates a large store of format 0001: python benchmarks/migration.py [TRIALS]

It has that many short trials with two scores each, as many traces, and 100 spans of 2 MB.
"""

import gzip
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "tests/store/released/0001.db.gz"
ENLARGE = """
    PRAGMA journal_mode = WAL;
    CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
        (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i <= {count})
        SELECT i, printf('a%031x', i) trial, printf('b%031x', i) trace FROM n;
    CREATE TEMP TABLE sent AS SELECT * FROM spans WHERE extras IS NOT NULL;
    INSERT INTO trials (id, experiment_pk, revision, repetition, status)
        SELECT trial, 1, 1, i, 0 FROM n;
    INSERT INTO scores (grader_pk, span_id, form, number)
        SELECT 1, trial, 0, 1 FROM n UNION ALL SELECT 2, trial, 0, 1 FROM n;
    INSERT INTO spans (id, trace_id, experiment_pk, name, kind, started_at, outputs)
        SELECT trial, trial, 1, 'agent', 'chain', i,
            json_object('answer', hex(randomblob(iif(i < 102, 1000000, 40)))) FROM n;
    INSERT INTO spans (id, trace_id, experiment_pk, name, kind, started_at, extras, inputs, outputs)
        SELECT trace, trace, experiment_pk, name, kind, i, extras, inputs, outputs FROM n, sent;
    INSERT INTO traces (id, experiment_pk, started_at, status)
        SELECT trace, experiment_pk, i, 0 FROM n, sent;
"""
OPEN = "from gradewell.store.database import open_store; open_store('sqlite:///store.db')"


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.db")
        path.write_bytes(gzip.decompress(RELEASED.read_bytes()))
        with closing(sqlite3.connect(path)) as database:
            database.executescript(ENLARGE.format(count=count))
        before = path.stat().st_size
        process = subprocess.Popen([sys.executable, "-c", OPEN], cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The migration failed.")
        print(
            f"{before / 1e6:.0f} MB became {path.stat().st_size / 1e6:.0f} MB in "
            f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, with {usage.ru_maxrss / 1e3:.0f} MB "
            "of memory."
        )


if __name__ == "__main__":
    main()
