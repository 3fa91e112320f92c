"""Datasets of format 0001 keep the UUIDs that clients know, and get the rest."""

import hashlib
from datetime import UTC, datetime
from uuid import UUID

import pytest
from langsmith import Client
from support.released import raw_connection, restore
from support.server import serving

import gradewell as gw
from gradewell.store.database import open_store

DATASET, CHOSEN, FILE = "d" * 32, "c" * 32, "f" * 32
LINKS = f'{{"attachments":{{"scan":["{FILE}","text/plain"]}}}}'
# A client made the first example. The library then edited it and added another, and no client
# has read the dataset since. The last row is the draft of a test run that was killed.
ROWS = f"""
DELETE FROM keys;
INSERT INTO datasets (pk, id, name, created_at, uuids_up_to) VALUES (90, '{DATASET}', 'old', 9, 1);
INSERT INTO dataset_versions VALUES (90, 0, 10, 0), (90, 1, 20, 1), (90, 2, 30, 2);
INSERT INTO examples (revision, dataset_pk, id, position, added_in, removed_in, content, uuid,
    extras, inputs, outputs, metadata, splits) VALUES
(901, 90, '{UUID(CHOSEN)}', 0, 1, 2, 'a', '{CHOSEN}', '{LINKS}', '{{"q":1}}', '{{}}', '{{}}', '[]'),
(902, 90, '{UUID(CHOSEN)}', 0, 2, NULL, 'b', NULL, NULL, '{{"q":2}}', '{{}}', '{{}}', '[]'),
(903, 90, '연차-1', 1, 2, NULL, 'c', NULL, NULL, '{{"q":3}}', '{{}}', '{{}}', '[]'),
(904, 90, 'pytest:test_a', 0, 0, 0, 'd', NULL, NULL, '{{}}', '{{}}', '{{}}', '[]');
INSERT INTO attachments (id, dataset_pk, owner_id, name, mime_type, content)
    VALUES ('{FILE}', 90, '{CHOSEN}', 'scan', 'text/plain', X'6869');
"""


@pytest.fixture
def client(any_store):
    restore(changes=ROWS)
    with serving(open_store()) as server:
        yield Client(server.url, api_key="unused", auto_batch_tracing=False)


def test_every_revision_has_the_uuid_that_a_client_would_have_seen(client):
    derived = hashlib.blake2b(f"{DATASET}연차-1".encode(), digest_size=16).hexdigest()
    edited, added = client.list_examples(dataset_name="old", include_attachments=True)
    assert [(e.id.hex, e.inputs["q"]) for e in (edited, added)] == [(CHOSEN, 2), (derived, 3)]
    assert edited.attachments["scan"]["reader"].read() == b"hi"
    assert client.read_example(CHOSEN, as_of=datetime.fromtimestamp(25, UTC)).inputs == {"q": 1}
    with raw_connection() as database:
        query = "SELECT count(DISTINCT uuid), count(*) FROM examples WHERE dataset_pk = 90"
        assert tuple(database.execute(query).fetchone()) == (3, 4)

    gw.Dataset.load("old").edit("연차-1", outputs={"a": "15일"})
    assert client.read_example(derived).outputs == {"a": "15일"}


def test_a_dataset_from_a_file_keeps_its_versions(client):
    golden = gw.Dataset.load("golden")
    assert [(each.version, each.size) for each in golden.versions()] == [(1, 2), (2, 3)]
    assert list(client.list_examples(dataset_name="golden", as_of="2001-01-01T00:00:00Z")) == []
    assert gw.Dataset.save(list(golden), name="golden").version == 2
