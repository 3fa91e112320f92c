"""The search of an experiment whose texts the server keeps in memory."""

from support.pages import LEAVE_KO, run_agent, trial_of

import gradewell as gw
from gradewell.workspace.views import overview


def test_it_finds_the_notes_and_reasons_that_came_later(reader, monkeypatch):
    monkeypatch.setattr(overview, "SLOW_TRIALS", 1)
    experiment, path = run_agent("run"), "/experiments/run"
    assert (asked := f"/experiments/{experiment.id}/searchable") in reader.get(path).text
    assert reader.get(asked).status_code == 204
    assert reader.questions(path, q="연차") == [LEAVE_KO]
    assert reader.questions(path, q="dubious") == reader.questions(path, q="courteous") == []

    label = {"verdict": "fail", "name": "one", "note": "Dubious."}
    reader.post(f"/traces/{trial_of(experiment, LEAVE_KO).id}/label", data=label)
    assert reader.questions(path, q="dubious") == [LEAVE_KO]

    def tone(outputs):
        return gw.Score("tone", True, "Courteous.")

    monkeypatch.setattr(overview, "SLOW_TRIALS", 100)  # or the earlier figures would come first
    gw.score(experiment, [tone], progress=False)
    assert len(reader.questions(path, q="courteous")) == 4
