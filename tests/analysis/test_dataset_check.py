import pytest

from gradewell.analysis.datasets.checks import check_examples
from gradewell.records.example import Example

LEAVE = "How many days of paid leave do I get in my first year?"


def found(*rows):
    """A row is a question, a reference, and then its splits."""
    examples = [
        Example({"question": question}, {"answer": answer}, {}, tuple(splits), str(n))
        for n, (question, answer, *splits) in enumerate(rows)
    ]
    findings = check_examples(examples, {}, []).findings
    return [(finding.kind, "".join(finding.example_ids)) for finding in findings]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("Leave?", "15"), ("Pay?", "25"), (" leave ", "15.")], [("duplicate", "02")]),
        ([("연차는 며칠?", "15일"), ("연차는  며칠？", "20일")], [("conflict", "01")]),
        ([("Leave?", "1.5"), ("Leave?", "15")], [("conflict", "01")]),
        ([("a", "1"), ("a", "2"), ("a", "1")], [("conflict", "012"), ("duplicate", "02")]),
        ([("a", " "), ("b", None), ("c", []), ("d", 0)], [("empty_reference", "01")]),
        ([("a", "1", "train"), ("a", "1", "test")], [("leak", "01"), ("duplicate", "01")]),
        ([("a", "1", "test", "smoke"), ("b", "1", "train")], []),
        ([(LEAVE, "15"), (LEAVE.replace("get", "have"), "15")], [("near_duplicate", "01")]),
        ([(LEAVE, "15", "train"), (f"So {LEAVE}", "15", "test")], [("leak", "01")]),
        ([(LEAVE, "15"), (LEAVE.replace("first", "third"), "20")], []),
        ([(f"{LEAVE} 2024", "15"), (f"{LEAVE} 2025", "15")], []),
    ],
)
def test_findings(rows, expected):
    assert found(*rows) == expected


def test_a_thin_source_stands_out_only_beside_fuller_ones():
    def thin(sources):
        examples = [
            Example({"q": n}, {"a": n}, {"来源": s}, id=str(n)) for n, s in enumerate(sources)
        ]
        return [finding.summary for finding in check_examples(examples, {}, []).findings]

    assert thin("aaaaabbbbbbc") == ["`c` has only 1; the average source has 4.0."]
    assert thin("abc") == thin("a" * 100 + "b" * 5) == []
