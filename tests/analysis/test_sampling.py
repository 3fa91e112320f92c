from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradewell.analysis.datasets.sampling import Sampling, divide, draw
from gradewell.records.errors import BadInput
from gradewell.records.example import Example


def examples(sources):
    return [
        Example({"q": n}, {"class": n % 2}, {"출처": source}, ("test",) * (n % 3 == 0), str(n))
        for n, source in enumerate(sources)
    ]


def drawn(pool, per=None, limit=None, split=None, seed=None):
    return [pool[place] for place in draw(pool, Sampling.of(per, limit, split, seed))]


@given(st.text("abc", min_size=1), st.integers(1, 3), st.integers())
def test_so_many_of_each_source_whatever_the_order(sources, each, seed):
    pool = examples(sources)
    sample = drawn(pool, {"source": each}, seed=seed)
    expected = {source: min(count, each) for source, count in Counter(sources).items()}
    assert Counter(example.metadata["출처"] for example in sample) == expected
    assert drawn(pool[::-1], f"source={each}", seed=seed) == sample[::-1]


def test_every_example_is_as_likely():
    pool = examples("a" * 10)
    counts = Counter(e.id for seed in range(1000) for e in drawn(pool, limit=2, seed=seed))
    assert all(160 < counts[example.id] < 240 for example in pool)


def test_limit_split_and_other_fields():
    pool = examples("aaaaaaaabc")
    assert drawn(pool, limit=3) == pool[:3]
    assert [e.id for e in drawn(pool, limit=2, split="test")] == ["0", "3"]
    assert {e.metadata["출처"] for e in drawn(pool, "source=5", limit=3)} == set("abc")
    assert Counter(e.outputs["class"] for e in drawn(pool, "class=2")) == {0: 2, 1: 2}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"per": "source"}, "as in source=2"),
        ({"per": "source=0"}, "as in source=2"),
        ({"per": {"source": 1, "class": 1}}, "one field"),
        ({"per": "clas=1"}, "Did you mean `class`"),
        ({"split": "tests"}, "Did you mean `test`"),
        ({"limit": 0}, "1 or more"),
    ],
)
def test_bad_choices(choice, message):
    with pytest.raises(BadInput, match=message):
        drawn(examples("ab"), **choice)


def test_splits_have_their_shares_and_keep_copies_together():
    pool = examples("a" * 100)
    assert Counter(divide(pool, {"train": 7, "dev": 1, "test": 2}, 0)) == {
        "train": 70,
        "dev": 10,
        "test": 20,
    }
    twice = divide(pool + pool, {"train": 0.5, "test": 0.5}, 1)
    assert twice[:100] == twice[100:] != divide(pool, {"train": 0.5, "test": 0.5}, 2)
