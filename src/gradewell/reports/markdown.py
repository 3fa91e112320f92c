"""A report for a pull request. Every piece of text goes through `_text`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gradewell.analysis.comparisons.comparison import ComparisonResult
from gradewell.analysis.gates.checks import GateResult
from gradewell.analysis.summaries.summary import Summary
from gradewell.records.trial import Trial
from gradewell.reports import comparison_words, summary_words
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, trial_lines

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, references, addresses and emoji even in escaped text. A word joiner, which
# can't be seen, breaks them up.
_LINKED = re.compile(r"[@#:](?=\S)|(?<=www)\.|(?<=\bGH)-", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)([-+=#.)])(?=\s|$|[-=#])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MOST_CELLS, _LONGEST_CHECK = 400, 2000


def summary_markdown(summary: Summary, failures: list[Trial]) -> str:
    blocks = [f"## {_text(summary.name)}", _text(summary_words.provenance(summary))]
    if rows := summary_words.score_rows(summary):
        blocks.append(_table([summary_words.SCORE_HEADINGS, *rows]))
    blocks += [f"> {_text(note)}" for note in summary_words.caveats(summary)]
    for key, score in summary.scores.items():
        tables = summary_words.class_table(key, score), summary_words.reliability(key, score)
        blocks += [_table(rows) for rows in tables if rows]
        if score.flaky:
            blocks.append(f"{counted(len(score.flaky), 'flaky example')} both passed and failed.")
    blocks.append(_bullets(summary_words.metric_lines(summary)))
    if failures:
        lines = (
            trial_lines(each, summary_words.faulted_scores(summary, each)) for each in failures
        )
        blocks += _cases("First failures", lines)
    return _document(blocks)


def comparison_markdown(
    comparison: ComparisonResult, trials: comparison_words.ChangedTrials
) -> str:
    blocks = []
    for contrast in comparison.candidates:
        blocks.append(f"## {_text(comparison_words.title(comparison, contrast))}")
        blocks.append(_text(comparison_words.extent(contrast)))
        if rows := comparison_words.score_rows(contrast):
            blocks.append(_table([comparison_words.HEADINGS, *rows]))
        blocks += [_text(comparison_words.conclusion(*each)) for each in contrast.scores.items()]
        blocks += [f"> {_text(note)}" for note in contrast.notes]
        blocks.append(_text(comparison_words.costs(contrast)))
        blocks.append(_text(comparison_words.files(contrast)))
        for heading, lines in comparison_words.changed_cases(contrast, trials):
            blocks += _cases(heading, lines)
    return _document(blocks)


def gate_markdown(gate: GateResult) -> str:
    checks = (
        ("ok" if check.passed else "missed" if check.decided else "undecided", check.message)
        for check in gate.checks
    )
    return _document([f"## {comparison_words.gate_title(gate)}", _bullets(checks, _LONGEST_CHECK)])


def _text(text: str, most: int = _MOST_CELLS) -> str:
    line = _LINKED.sub("\\g<0>\u2060", safe(text, most).plain)
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line)).translate(_ENTITIES)


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(_text, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def _bullets(lines: Iterable[tuple[str, str]], most: int = _MOST_CELLS) -> str:
    return "\n".join(f"- **{_text(heading)}**: {_text(text, most)}" for heading, text in lines)


def _cases(heading: str, cases: Iterable[list[tuple[str, str]]]) -> Iterator[str]:
    yield f"### {_text(heading)}"
    for number, lines in enumerate(cases, 1):
        said = (f"**{_text(heading)}**: {_text(text)}" for heading, text in lines)
        yield f"{number}. " + "\\\n    ".join(said)


def _document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
