import unicodedata

import pytest

from gradewell.evaluators import retrieval
from gradewell.records.errors import BadInput
from gradewell.records.transcript import Document, Transcript


def graded(source, *searches, **options):
    found = [[Document("...", name) for name in search] for search in searches]
    trial = {"metadata": {"source": source}, "transcript": Transcript(retrievals=found)}
    return retrieval(**options)(outputs="an answer", **trial)


@pytest.mark.parametrize(
    ("source", "found", "passes"),
    [
        ("leave_policy", "docs/leave_policy.pdf", True),
        ("Leave Policy", r"C:\docs\leave-policy.PDF", True),
        ("docs/leave_policy.pdf", "leave_policy", True),
        ("leave policy", "https://wiki.example/hr/leave%20policy.html#sick", True),
        ("휴가 규정", unicodedata.normalize("NFD", "문서/휴가규정.pdf"), True),
        ("请假制度（２０２６）", "请假制度(2026).docx", True),
        ("Leave, Sick", "Leave, Sick.md", True),
        (7, "7", True),
        ("policy", "docs/leave_policy.pdf", False),
        ("leave_policy", "docs/leave_policy_old.pdf", False),
        ("hr/index.md", "it/index.md", False),
        ("policy_v1.1", "policy_v1.2", False),
        ("policy_1-1", "policy_11", False),
        ("report.pdf", "report.xlsx", False),
        ("hr.leave", "hr.payroll", False),
        ("hr", "hr.payroll", False),
        ("https://wiki.example/page?id=1", "https://wiki.example/page?id=2", False),
    ],
)
def test_a_source_matches_however_its_path_is_written(source, found, passes):
    assert graded(source, [found]).value is passes


def test_the_rank_is_the_best_over_all_searches():
    searches = ["a", "b", "c"], ["d", "c"]
    score = graded("c", *searches)
    assert (score.value, score.details["rank"]) == (True, 2)
    assert score.comment == '"c" was retrieved at rank 2.'
    assert graded("c", *searches, k=2).value is True
    assert graded("c", *searches, k=1).value is False
    assert graded("c", *searches, mode="reciprocal_rank").value == 0.5
    assert graded("z", *searches, mode="reciprocal_rank").value == 0


@pytest.mark.parametrize("sources", [["a", "z"], "a, z", "a；z"])
def test_several_sources(sources):
    assert graded(sources, ["a", "b"]).value is True
    score = graded(sources, ["a", "b"], mode="all")
    assert score.value is False
    assert '"z" was not retrieved. Retrieved: `a`, `b`.' in score.comment


def test_no_search_fails_and_no_source_does_not_apply():
    assert graded("a").value is False
    assert graded("", ["a"]).value is None


def test_documents_without_names_leave_the_trial_ungraded():
    assert "names its source" in graded("a", [None]).error


@pytest.mark.parametrize(
    "outputs",
    [
        {"answer": "...", "sources": ["x.md", "faq.md"]},
        {"answer": "...", "출처": "x.md, faq.md"},
        {"context": [{"page_content": "...", "metadata": {"source": s}} for s in ("x", "faq")]},
    ],
)
def test_a_target_with_no_trace_may_list_its_sources(outputs):
    assert retrieval()(outputs=outputs, reference_outputs={"来源": "FAQ"}).details["rank"] == 2


def test_options_name_other_fields():
    trial = {"outputs": {"hits": [{"url": "a"}]}, "metadata": {"page": "a"}}
    assert retrieval(answer="hits", reference="page")(**trial).value is True
    with pytest.raises(BadInput, match="`page`"):
        retrieval(reference="pgae")(**trial)
    with pytest.raises(BadInput, match="1 or more"):
        retrieval(k=0)
