"""Writes a small store in this release's format: python tests/store/released/write.py

Run it once for each new format. The files of a released one never change.
"""

import gzip
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from support.sdk import QUESTIONS, sdk_environment  # noqa: E402
from support.server import serving  # noqa: E402

import gradewell as gw  # noqa: E402
from gradewell.evaluators import correctness, similarity  # noqa: E402
from gradewell.store.database import open_store  # noqa: E402
from gradewell.store.keys import create_key  # noqa: E402
from gradewell.store.migrations.formats import FORMAT  # noqa: E402


@gw.trace(kind="tool")
def look_up(question):
    return QUESTIONS[question].replace("A founder", "Nobody")


def agent(inputs):
    return {"answer": look_up(inputs["question"])}


def judge(prompt):
    return "Nobody" not in str(prompt)


def use_the_library():
    rows = [{"question": q, "answer": a, "source": "faq.md"} for q, a in QUESTIONS.items()]
    golden = gw.Dataset.save(rows[:2], name="golden", description="Staff questions")
    golden.tag("first")
    golden.add(rows[2:])
    evaluators = [correctness(judge=judge), similarity()]
    gw.evaluate(agent, "golden", evaluators, name="run", num_repetitions=2).tag("baseline")
    Path("labelled.csv").write_text("question,output,reference,verdict\nA?,1,1,O\nB?,1,2,X\n")
    gw.score(
        "labelled.csv", ["exact_match"], name="labelled", columns=gw.Columns(label=["verdict"])
    )


def use_the_sdk(url):
    os.environ.update(sdk_environment(url))
    from langsmith import Client, RunTree

    client = Client(omit_traced_runtime_info=True)
    run = RunTree(name="agent", inputs={"question": "환불?"}, session_name="shop", client=client)
    run.attachments = {"receipt": ("text/plain", b"paid")}
    run.end(outputs={"answer": "5일"})
    run.post()
    client.flush()
    client.create_feedback(run.id, "thumb", score=1, comment="좋아요")
    client.flush()
    client.create_feedback_config("thumb", feedback_config={"type": "continuous"})
    queue = client.create_annotation_queue(name="review")
    client.add_runs_to_annotation_queue(queue.id, run_ids=[run.id])


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GRADEWELL_STORE"] = ".gradewell"
        use_the_library()
        with serving(store := open_store()) as served:
            use_the_sdk(served.url)
        create_key(store, "ci", can_write=False)
        with closing(sqlite3.connect(".gradewell/store.db")) as database:
            database.execute("VACUUM INTO 'whole.db'")
        packed = gzip.compress(Path("whole.db").read_bytes(), mtime=0)
        (HERE / f"{FORMAT}.db.gz").write_bytes(packed)
        os.chdir(HERE)


if __name__ == "__main__":
    main()
