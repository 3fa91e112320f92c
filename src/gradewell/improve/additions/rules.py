"""Turns what the failures share into rules for the prompt."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gradewell.analysis.diagnosis import patterns
from gradewell.analysis.diagnosis.actions import action_patterns
from gradewell.analysis.diagnosis.findings import explain
from gradewell.analysis.diagnosis.patterns import (
    Pattern,
    PatternKind,
    Profile,
    TrialEvidence,
    profile_of,
)
from gradewell.analysis.diagnosis.table import tabulate
from gradewell.improve.additions.phrases import Phrases
from gradewell.records.conventions import normalise
from gradewell.records.trial import Trial
from gradewell.wire.transcript import offered_tools
from gradewell.workspace.insights.evidence import actions_of, evidence_of

_MOST_RULES = 5
_MOST_TOOLS = 8
_LEAST_SHARE = 0.25
_NAME = re.compile(r"`[^`]+`")
_SAME_RULE = {PatternKind.TOOL_CALLED: PatternKind.UNEXPECTED_CALL}
_OF_SEARCHES = (PatternKind.EMPTY_RETRIEVAL, PatternKind.WRONG_RETRIEVAL)


def rules_for(
    trials: Sequence[Trial], failed: Sequence[bool], say: Phrases, said: str
) -> list[str]:
    """The rules for these trials' failures, the most likely cause first. None reverses `said`."""
    if not any(failed):
        return []
    evidence = list(map(evidence_of, trials))
    used = {call.name for each in evidence for call in each.transcript.tool_calls if call.ran}
    offered = (
        name for t in trials for s in t.spans if s.kind == "llm" for name in offered_tools(s)
    )
    tools = list(dict.fromkeys([*offered, *sorted(used)]))
    # A target such as one node of a graph may have none of the tools that the examples expect.
    expected = {normalise(name) for each in evidence for name in each.expected_tools or ()}
    can_comply = not expected or not expected.isdisjoint(map(normalise, tools))
    profiles = [_profile(*each, can_comply) for each in zip(evidence, failed, strict=True)]
    searches = any(p.kind is PatternKind.DOCUMENT for each in profiles for p in each.patterns)
    rules = list(_confusions(trials, say, said))
    for pattern in _causes(profiles):
        # It is no fault to use no tool, or to find nothing, if the agent has no way to.
        if (pattern.kind is PatternKind.NO_TOOL and not tools) or (
            pattern.kind in _OF_SEARCHES and not (searches and tools)
        ):
            continue
        rules.append(rule_for(pattern, tools, say))
        if pattern.kind in (*_OF_SEARCHES, PatternKind.REFUSAL):
            tried = {tool for each in profiles if each.failed for tool in each.tools or ()}
            if tried and (others := [tool for tool in tools if tool not in tried]):
                rules.append(say("untried_tools", tools=_listed(others)))
    return list(dict.fromkeys(filter(None, rules)))[:_MOST_RULES]


def rule_for(pattern: Pattern, tools: Sequence[str], say: Phrases) -> str:
    """Empty for a slice by a number, which has no name to give the agent."""
    names = _NAME.findall(pattern.words)
    phrase = _SAME_RULE.get(pattern.kind, pattern.kind).name.lower()
    if pattern.kind is PatternKind.SLICE:
        return say(phrase, " = ".join(names)) if len(names) > 1 else ""
    if pattern.kind is PatternKind.TOOL_ORDER and len(names) == 1:
        phrase = "first_tool"
    elif names and f"{phrase}_named" in say:
        phrase += "_named"
    return say(phrase, *names, tools=_listed(tools))


def _causes(profiles: Sequence[Profile]) -> Iterator[Pattern]:
    """The findings of a diagnosis, and then the faults that are only more common in failures.

    A search has too few trials for most findings to be significant. A hint is enough here, since
    each rule is measured before it is kept.
    """
    table = tabulate(profiles)
    by_words = {pattern.words: pattern for pattern in table.patterns}
    findings, observations = explain(profiles)
    causes = [by_words[each.pattern] for each in (*findings, *observations)]
    for pattern, shown in zip(table.patterns, table.shown, strict=True):
        failures, passes = shown[table.failed], shown[~table.failed]
        is_common = failures.sum() > 1 and failures.mean() >= _LEAST_SHARE
        is_telling = not passes.size or failures.mean() >= 2 * passes.mean()
        if pattern.kind.is_a_fault and is_common and is_telling:
            causes.append(pattern)
    # A tool that the failures skip is the cause only if passes call it.
    helpful = {patterns.not_called(t) for p in profiles if not p.failed for t in p.tools or ()}
    kinds: set[PatternKind] = set()
    for pattern in causes:
        is_idle = pattern.kind is PatternKind.TOOL_NOT_CALLED and pattern not in helpful
        if pattern.kind not in kinds and not is_idle:
            kinds.add(pattern.kind)
            yield pattern


def _confusions(trials: Sequence[Trial], say: Phrases, said: str) -> Iterator[str]:
    """A rule for each class that is often taken for another, and seldom the other way round."""
    pairs = Counter(
        (str(details["predicted"]), str(details["expected"]))
        for trial in trials
        for score in trial.scores.values()
        if (details := score.details or {}).keys() >= {"predicted", "expected"}
    )
    classes = {expected for _, expected in pairs}
    for (given, expected), count in pairs.most_common():
        is_often = given != expected and given in classes and count > 1 + pairs[expected, given]
        if is_often and say("confusion", given=expected, expected=given) not in said:
            yield say("confusion", given=given, expected=expected)


def _profile(evidence: TrialEvidence, failed: bool, can_comply: bool) -> Profile:
    actions = actions_of(evidence.trial, evidence.transcript)
    if not can_comply:
        evidence, actions = replace(evidence, expected_tools=None), replace(actions, expected=None)
    return profile_of(evidence, evidence.trial.example_id, action_patterns(actions), failed=failed)


def _listed(tools: Sequence[str]) -> str:
    return ", ".join(map(patterns.quoted_name, tools[:_MOST_TOOLS]))
