"""Words that reach a page from the layers below it are translated too."""

import re
from gettext import NullTranslations

import pytest
from support.pages import GOLDEN, LEAVE_ZH, Reader, run_agent, words_of

from gradewell.records import translation


class Shouting(NullTranslations):
    """Translates any message, so that these tests do not depend on a catalogue's wording."""

    def gettext(self, message):
        return re.sub(r"%\(\w+\)s|.", lambda x: x[0] if x[0][1:] else x[0].upper(), message)


@pytest.fixture
def reader(server, monkeypatch):
    monkeypatch.setattr(translation, "catalogue", lambda name: Shouting())
    with Reader(server.url, **{"accept-language": "ko"}) as client:
        yield client


def test_verdicts_in_a_comparison(reader):
    old, new = run_agent("old"), run_agent("new", wrong=GOLDEN, crashes=[LEAVE_ZH])
    text = reader.text("/compare", e=[old.id, new.id])
    assert "PASSED" in text
    assert not re.search(r"passed|failed|No answer", text)


def test_the_judges_verdict_after_a_label(reader):
    run_agent("run", wrong=GOLDEN)
    page = reader.post("/experiments/run/queue").raise_for_status().text
    action = re.search(r'action="([^"]*)" class="stack label"', page)[1]
    form = dict(re.findall(r'<input type="hidden" name="([^"]*)" value="([^"]*)"', page))
    saved = reader.post(action, data=form | {"verdict": "pass", "name": "Kim"})
    assert "THE JUDGE SAID: ✕ correct FAILED" in words_of(saved.text)


def test_the_filter_on_a_finding(reader):
    run_agent("run", crashes=[LEAVE_ZH])
    page = reader.get("/experiments/run", params={"finding": "ended in an error (`RuntimeError`)"})
    assert "ENDED IN AN ERROR (RuntimeError) ✕" in words_of(page.text)


def test_the_notes_on_an_uploaded_file(reader):
    files = {"file": ("a.csv", "Our cases\nquestion,answer\nWho?,Mia\nWhen?,Today\n")}
    text = words_of(reader.post("/datasets/new", files=files).text)
    assert "COLUMNS OF a.csv. INPUT: question; REFERENCE: answer." in text
    assert "THE HEADER IS LINE 2" in text


def test_a_note_on_many_rows_is_given_once(reader):
    rows = "id,question,answer\n1,Who?,Mia\n2,When?,Today\n3,,\n4,,\n"
    text = words_of(reader.post("/datasets/new", files={"file": ("a.csv", rows)}).text)
    assert text.count("ROWS WITH NO INPUT WERE LEFT OUT") == 1
