"""Updating a dataset from a file, restoring a version, and the marks of a difference."""

import re
from html import unescape

from hypothesis import given, settings
from hypothesis import strategies as st

import gradewell as gw
from gradewell.records.example import Example, state_of
from gradewell.records.ids import new_id
from gradewell.reports.html.text import changed_fields, difference
from gradewell.workspace.datasets.merging import merge

ROWS = st.lists(
    st.builds(
        lambda q, a, identity: Example({"q": q}, {"answer": a}, id=identity),
        st.sampled_from("ab가"),
        st.sampled_from("xy"),
        st.sampled_from(["", "", "1", "2"]),
    ),
    min_size=1,
    max_size=5,
    unique_by=lambda row: row.id or id(row),
)


def states(examples):
    return {example.id: state_of(example) for example in examples}


@given(ROWS, ROWS, st.booleans())
@settings(max_examples=20, derandomize=True, deadline=None)
def test_a_merge_stores_what_it_planned_and_a_restore_undoes_it(first, second, replaces):
    before = gw.Dataset.save(first, name=new_id())
    plan = merge(before, second, replaces=replaces)
    after = gw.Dataset.changed(before.store, before.name, plan.apply)

    stored = after.diff(before)
    assert states(stored.added) == states(plan.diff.added)
    assert states(stored.removed) == states(plan.diff.removed)
    assert states(x for _, x in stored.changed) == states(x for _, x in plan.diff.changed)
    assert not replaces or sorted(map(state_of, second)) == sorted(map(state_of, after))
    assert states(after.restore(1)) == states(before)


def test_an_update_finds_an_example_that_was_reworded_and_keeps_what_the_file_lacks():
    dataset = gw.Dataset.save([{"question": "Leav?", "answer": "15", "source": "a"}], name="golden")
    dataset.edit("Leav?", inputs={"question": "Leave?"})
    [example] = dataset.update([{"question": "Leave?", "reference": "16"}])
    assert (example.outputs, example.metadata) == ({"answer": "16"}, {"source": "a"})


def test_every_change_is_shown_even_in_a_long_text_or_of_a_type():
    for unit in ("One sentence. ", "word ", "字"):
        text = unit * 30_000
        html = str(difference(f"{text} 15일 {text}", f"{text} 16일 {text}", always=True))
        assert re.findall(r"<(del|ins)>(.*?)<", unescape(html)) == [
            ("del", "15일"),
            ("ins", "16일"),
        ]
        assert len(html) < 2000
    old, new = Example({"n": 1, "gone": ""}), Example({"n": "1"})
    assert changed_fields(old, new) == [("input.n", "1", '"1"'), ("input.gone", '""', "")]
