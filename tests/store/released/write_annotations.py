"""Writes a store with every kind of annotation, and what the installed release reads from it.

Usage: python tests/store/released/write_annotations.py 0001-annotations
"""

import gzip
import json
import os
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from support.annotated import read_all, send_all  # noqa: E402
from support.server import http_client, serving  # noqa: E402

from gradewell.store.database import open_store  # noqa: E402


def main(name):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["GRADEWELL_STORE"] = ".gradewell"
        with serving(open_store()) as served, http_client(served.url) as http:
            send_all(http)
            read = json.dumps(read_all(http), ensure_ascii=False)
        with closing(sqlite3.connect(".gradewell/store.db")) as database:
            database.execute("VACUUM INTO 'whole.db'")
        for suffix, content in (("db", Path("whole.db").read_bytes()), ("json", read.encode())):
            (HERE / f"{name}.{suffix}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
