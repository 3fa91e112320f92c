import itertools
import threading
import unicodedata
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import write
from support.shop import CANCEL, Shop, action, actor, task

import gradewell as gw
from gradewell.evaluators import final_state
from gradewell.records.example import Example
from gradewell.records.state import StateChange, differing_parts
from gradewell.records.state_differences import differences

MAIL_A, MAIL_B = action("send", to="a"), action("send", to="b")
MOVE = action("move", order="A2", address="부산")


def scores(data, environment=Shop, target=actor, **options):
    graders = [final_state(**options)]
    experiment = gw.evaluate(target, data, graders, environment=environment, progress=False)
    return [trial.scores["final_state"] for trial in experiment.trials()]


def test_any_path_to_the_expected_state_passes():
    end = vars(Shop())
    end["orders"]["A1"]["status"] = "cancelled"
    there_and_back = MOVE, action("move", order="A2", address="北京")
    decomposed = action("move", order="A2", address=unicodedata.normalize("NFD", "부산"))
    data = [
        task(MOVE, MAIL_B, CANCEL, MAIL_A, expected_actions=[CANCEL, MAIL_A, MAIL_B, MOVE]),
        task(*there_and_back, CANCEL, expected_state=end),
        task(CANCEL, expected_changes='{"orders": {"A1": {"status": "cancelled"}}}'),
        task(decomposed, expected_actions='move(order="A2", address="부산")'),
        task(expected_actions=[]),
        task(CANCEL),
    ]
    assert [score.value for score in scores(data)] == [True] * 5 + [None]
    assert [score.value for score in scores(data[:1], ordered=True)] == [False]


def test_the_comment_and_details_give_each_field():
    wrong = action("move", order="A2", address="대구")
    [score] = scores([task(wrong, MAIL_A, expected_actions=[CANCEL, MOVE])])
    assert score.comment == (
        '`orders.A1.status` is still "pending"; expected "cancelled". '
        '`orders.A2.address` is "대구"; expected "부산". '
        '`mail.0` was added unasked: {"to":"a"}.'
    )
    assert [each["kind"] for each in score.details["differences"]] == ["missed", "wrong", "unasked"]
    assert score.details["differences"][1]["before"] == "北京"


@pytest.mark.parametrize(
    "ignore, passes",
    [(None, False), ("at", True), ("mail.at", True), (["mail.*.a?"], True), ("orders.at", False)],
)
def test_fields_can_be_ignored(ignore, passes):
    clock = itertools.count()

    class Stamped(Shop):
        def __init__(self):
            super().__init__()
            self.opened_at = next(clock)  # it differs between the two fresh environments

        def send(self, to):
            self.mail.append({"to": to, "at": next(clock)})

    data = [task(MAIL_B, MAIL_A, expected_actions=[MAIL_A, MAIL_B])]
    assert scores(data, Stamped, ignore=ignore)[0].value is passes


def test_the_page_shows_each_field_as_text():
    data = [task(action("send", to="<script>"), expected_actions=[CANCEL])]
    gw.evaluate(actor, data, [final_state], environment=Shop, progress=False).export("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    shown = page[page.index('<ul class="state">') :].partition("</ul>")[0]
    for words in ("orders.A1.status", "not done", "mail.0", "not asked for", "&lt;script&gt;"):
        assert words in shown


def test_a_bad_reference_is_ungraded():
    data = [
        task(expected_actions=[action("cancel", order="A9")]),
        task(expected_actions=[action("cancell", order="A1")]),
        task(expected_actions=[action("__init__")]),
        task(expected_actions=[], expected_state={}),
        task(expected_state="{oops"),
    ]
    words = "KeyError: 'A9'", "Did you mean `cancel`?", "not a method", "Keep one", "as JSON"
    for score, said in zip(scores(data), words, strict=True):
        assert said in score.error


@dataclass(slots=True)
class Account:
    _balance: Decimal = Decimal("0.1")
    days: dict = field(default_factory=lambda: {(1, 9): {"b", "a"}})
    lock: object = field(default_factory=threading.Lock)

    async def deposit(self, amount):
        self._balance += Decimal(amount)


def test_an_object_is_read_with_its_private_fields():
    async def agent(inputs, environment):
        await environment.deposit("0.2")

    data = [
        task(expected_state={"_balance": 0.1 + 0.2, "days": {"[1,9]": ["a", "b"]}}),
        task(expected_actions=[action("deposit", amount="0.3")]),
    ]
    assert [score.value for score in scores(data, Account, agent)] == [True, False]


@pytest.mark.parametrize("environment", [Mock, lambda: "/a/folder", lambda: {"db": object()}])
def test_a_state_that_cannot_be_seen_never_passes(environment):
    [score] = scores([task(expected_actions=[])], lambda: environment())
    assert "`state()` method" in score.error


def test_a_sheet_holds_the_references_and_hides_them_from_the_target():
    write("cases.csv", 'question,expected_actions\nCancel.,"cancel(order=""A1"")"\nHello.,[]')

    def agent(inputs):
        assert list(inputs) == ["question"]
        gw.environment().cancel("A1")

    assert [score.value for score in scores("cases.csv", target=agent)] == [True, False]


def test_a_hidden_credential_changes_no_verdict(monkeypatch):
    keys = ["sk-proj-" + letter * 24 + "9Zq" for letter in "ab"]
    monkeypatch.setenv("ONE_API_KEY", keys[0])
    monkeypatch.setenv("OTHER_API_KEY", keys[1])

    def agent(inputs, environment):
        environment["key"] = keys[1]

    data = [Example({"n": 1}, {"expected_actions": []})]
    ran = gw.evaluate(agent, data, environment=lambda: {"key": keys[0]}, progress=False)
    assert keys[0] not in repr(ran.trials())
    assert (
        gw.score(ran, [final_state], progress=False).trials()[0].scores["final_state"].value
        is False
    )
    monkeypatch.delenv("ONE_API_KEY")
    again = gw.score(ran, [final_state(key="later")], progress=False)
    assert "credential" in again.trials()[0].scores["later"].error


def test_a_removal_from_a_list_names_only_the_items_concerned():
    change = StateChange(*differing_parts([[*"abcdef"], [*"acdef"], [*"abcdf"]]))
    assert [(each.after, each.expected) for each in differences(change)] == [("e", "b")]


STATES = st.recursive(
    st.sampled_from([None, 0, 2, "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=6,
)


@given(STATES, STATES, STATES, st.booleans())
def test_the_stored_parts_differ_exactly_when_the_whole_states_do(before, after, expected, same):
    expected = after if same else expected
    change = StateChange(*differing_parts([before, after, expected]))
    assert bool(differences(change, ordered=True)) == (after != expected)
    assert replace(change, state=after).start() == before
