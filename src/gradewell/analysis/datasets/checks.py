"""Finds problems in a dataset, in close to linear time."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Literal, NamedTuple, get_args

import numpy as np
from rapidfuzz.distance import Indel

from gradewell.analysis.datasets.sampling import values_of
from gradewell.analysis.outcomes import is_pass_fail, outcomes_of
from gradewell.analysis.results import Results
from gradewell.records.example import Example
from gradewell.records.state import state_references
from gradewell.records.trial import Status
from gradewell.records.values import Fields, as_text, is_blank

ProblemKind = Literal[
    "broken_task", "conflict", "leak", "always_failed", "does_nothing", "empty_reference",
    "duplicate", "near_duplicate", "thin_source",
]  # fmt: skip

_ALIKE = 0.9
_NEIGHBOURS = 3
_COMPARED = 500
"""Only this many characters from each end of a long input are compared."""
_ENOUGH_FOR_A_SOURCE = 5
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Problem:
    kind: ProblemKind
    summary: str
    example_ids: list[str]


@dataclass(frozen=True, slots=True)
class Checkup:
    examples: int
    experiments: int
    """How many were searched for examples that always fail."""
    findings: list[Problem]
    """The most serious kinds first."""
    untried: int = 0
    """How many expected states were not checked, for lack of an environment."""

    def as_dict(self) -> Fields:
        return asdict(self)


class _ExampleGist(NamedTuple):
    id: str
    question: str
    reference: int | None
    """A hash; None where the reference is blank."""
    splits: tuple[str, ...]


def check_examples(
    examples: Iterable[Example],
    ids: Mapping[str, Sequence[str]],
    history: Iterable[Results],
    of_tasks: Sequence[Problem] | None = None,
) -> Checkup:
    """Find the problems in a dataset. `ids` maps content hashes to ids, to match `history`.

    `of_tasks` are the problems that an environment showed, if there is one.
    """
    by_question: defaultdict[int, list[_ExampleGist]] = defaultdict(list)
    by_source: defaultdict[str, list[str]] = defaultdict(list)
    empty, size, untried = [], 0, 0
    for example in examples:
        size += 1
        untried += of_tasks is None and bool(state_references(example.outputs))
        question, reference = _folded(example.inputs), _folded(example.outputs)
        ends = question[:_COMPARED] + question[_COMPARED:][-_COMPARED:]
        gist = _ExampleGist(
            example.id, ends, hash(reference) if reference else None, example.splits
        )
        by_question[hash(question)].append(gist)
        # A conversation may keep its references in its turns.
        if not reference and "turns" not in example.inputs:
            empty.append(example.id)
        for source in values_of(example, "source"):
            by_source[source].append(example.id)
    repeated = [p for same in by_question.values() if len(same) > 1 for p in _repeats(same)]
    experiments, failing = _always_failed(ids, history)
    problems = [
        *(of_tasks or ()),
        *repeated,
        *_near_duplicates(by_question.values()),
        *failing,
        *_small_sources(by_source),
    ]
    if empty:
        none = "No example has a reference." if len(empty) == size else "These have no reference."
        problems.append(Problem("empty_reference", none, empty))
    order = get_args(ProblemKind)
    return Checkup(size, experiments, sorted(problems, key=lambda p: order.index(p.kind)), untried)


def _folded(fields: Fields) -> str:
    """The fields' values without case, width, spaces or final punctuation."""
    texts = [as_text(fields[name]) for name in sorted(fields) if not is_blank(fields[name])]
    folded = ("".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in texts)
    return "\n".join(text.rstrip("?!.。") or text for text in folded)


def _repeats(same: list[_ExampleGist]) -> Iterator[Problem]:
    ids = [gist.id for gist in same]
    by_reference = defaultdict(list)
    for gist in same:
        by_reference[gist.reference].append(gist.id)
    if (references := len(by_reference.keys() - {None})) > 1:
        yield Problem("conflict", f"One question has {references} different references.", ids)
    if splits := _crossed_splits(same):
        yield Problem("leak", f"One question is in the splits {splits}.", ids)
    for copies in by_reference.values() if references > 1 else [ids]:
        if len(copies) > 1:
            yield Problem("duplicate", f"One question appears {len(copies)} times.", copies)


def _crossed_splits(gists: Sequence[_ExampleGist]) -> str:
    """The splits, if copies of a question are in different ones. One example may be in several."""
    places = {gist.splits for gist in gists if gist.splits}
    return " and ".join(sorted({s for splits in places for s in splits})) * (len(places) > 1)


def _near_duplicates(questions: Iterable[list[_ExampleGist]]) -> Iterator[Problem]:
    """Find questions that differ by a few characters, and have the same numbers and reference."""
    buckets = defaultdict(list)
    for first, *_ in questions:
        if first.reference is not None:
            buckets[hash((first.reference, *_NUMBER.findall(first.question)))].append(first)
    for bucket in buckets.values():
        for cluster in _clusters(bucket) if len(bucket) > 1 else ():
            ids = [gist.id for gist in cluster]
            if splits := _crossed_splits(cluster):
                yield Problem("leak", f"Nearly the same question is in the splits {splits}.", ids)
            else:
                yield Problem("near_duplicate", f"{len(ids)} questions are nearly the same.", ids)


def _clusters(gists: list[_ExampleGist]) -> list[list[_ExampleGist]]:
    """Cluster near-duplicates. They share a prefix or a suffix, so sorting puts them together."""
    leader = list(range(len(gists)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    for direction in (1, -1):
        texts = sorted((gist.question[::direction], index) for index, gist in enumerate(gists))
        for place, (text, index) in enumerate(texts):
            for other_text, other in texts[place + 1 : place + 1 + _NEIGHBOURS]:
                if Indel.normalized_similarity(text, other_text, score_cutoff=_ALIKE):
                    leader[find(other)] = find(index)
    clusters = defaultdict(list)
    for index, gist in enumerate(gists):
        clusters[find(index)].append(gist)
    return [cluster for cluster in clusters.values() if len(cluster) > 1]


def _small_sources(by_source: dict[str, list[str]]) -> Iterator[Problem]:
    average = fmean(map(len, by_source.values())) if by_source else 0
    few = min(max(average / 3, average >= 2.5), _ENOUGH_FOR_A_SOURCE - 1)
    for source, ids in by_source.items():
        if len(ids) <= few:
            summary = f"`{source}` has only {len(ids)}; the average source has {average:.1f}."
            yield Problem("thin_source", summary, ids)


def _always_failed(
    ids: Mapping[str, Sequence[str]], history: Iterable[Results]
) -> tuple[int, list[Problem]]:
    """Find examples that failed in all of two or more experiments. Crashes do not count."""
    failures: Counter[str] = Counter()
    passed: set[str] = set()
    experiments = 0
    for results in history:
        experiments += 1
        graded, failed = _verdicts(results)
        contents = results.example_keys().contents
        failures.update({contents[row] for row in np.flatnonzero(failed)})
        passed.update(contents[row] for row in np.flatnonzero(graded & ~failed))
    by_count: defaultdict[int, list[str]] = defaultdict(list)
    for content, same in ids.items():
        if failures[content] > 1 and content not in passed:
            by_count[failures[content]] += same
    summary = "Failed in all {} experiments that graded them. Are the references right?"
    counts = sorted(by_count, reverse=True)
    return experiments, [Problem("always_failed", summary.format(n), by_count[n]) for n in counts]


def _verdicts(results: Results) -> tuple[np.ndarray, np.ndarray]:
    """By example: whether it was graded, and whether some score failed it in every repetition."""
    graded, failed = np.zeros((2, len(results.status)), dtype=bool)
    for column in results.columns.values():
        outcomes = outcomes_of(results.status, column)
        if is_pass_fail(outcomes.scale):
            counted = (results.status == Status.DONE) & ~np.isnan(outcomes.values)
            seen = counted.any(axis=1)
            graded |= seen
            failed |= seen & (outcomes.failing() | ~counted).all(axis=1)
    return graded, failed
