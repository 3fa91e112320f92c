from support.shop import CANCEL, Shop, action

import gradewell as gw

REFERENCES = {
    "fine": {"expected_actions": [CANCEL]},
    "raises": {"expected_actions": [CANCEL, action("cancel", order="A9")]},
    "no-action": {"expected_actions": []},
    "no-change": {"expected_actions": [action("move", order="A1", address="서울")]},
    "same-state": {"expected_state": vars(Shop())},
    "answer": {"answer": "Hello."},
}


def test_check_finds_actions_that_raise_and_tasks_that_need_none():
    rows = [{"id": k, "inputs": {"question": k}, "outputs": v} for k, v in REFERENCES.items()]
    dataset = gw.Dataset.save(rows, name="tasks")
    broken, idle = dataset.check(environment=Shop).findings
    assert (broken.kind, broken.example_ids) == ("broken_task", ["raises"])
    assert broken.summary == "Expected action 2, `cancel`, failed. KeyError: 'A9'"
    assert idle.example_ids == ["no-action", "no-change", "same-state"]
    assert (dataset.check().findings, dataset.check().untried) == ([], 5)
