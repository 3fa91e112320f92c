"""Asks an LLM to group a diagnosis's failures by cause, and to suggest a fix."""

from functools import partial
from itertools import chain, zip_longest

from gradewell.analysis.diagnosis.findings import ReasonGroup, Suggestion
from gradewell.models.judges import Judges
from gradewell.models.llm.prompt import array, one_of, record, string
from gradewell.records.errors import NoVerdict, ProviderAccessError, describe
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, storable
from gradewell.store.judge_cache import JudgeCache
from gradewell.workspace.insights.diagnosing import Diagnosis
from gradewell.workspace.insights.evidence import account_of

MOST_FAILURES = 20
_CHARACTERS_IN_ALL = 24_000
_MOST_CHARACTERS = 3_000

_INSTRUCTIONS = """You help a developer understand why an AI agent failed some test cases. Each \
numbered failure shows what the agent did, what was expected and the grader's reason. `findings` \
holds counts over the whole run.

Sort the failures into a few groups by what went wrong, each failure in one group at most. Then \
propose the one change to the agent's prompt, tools or data that would fix the most of them, and \
give the numbers of those it would fix. Rest every claim on what the failures show. Do not propose \
giving the agent the expected answers. Write in the language of the agent's users."""


async def add_suggestion(diagnosis: Diagnosis, judge: object) -> None:
    """Add the LLM's suggestion. If the LLM fails, add a note and keep the findings."""
    assert diagnosis.source is not None
    judges = Judges(default=judge, cache=JudgeCache(diagnosis.source[0].store))
    try:
        if not (opened := judges.open(None)).asks_llm:
            return
        trials = diagnosis.failed_trials(_choose_failures(diagnosis), with_spans=True)
        room = min(_CHARACTERS_IN_ALL // len(trials), _MOST_CHARACTERS)
        counts = [each.summary for each in (*diagnosis.findings, *diagnosis.observations)]
        material = {"findings": "\n".join(counts) or "None."}
        material |= {f"failure_{n}": account_of(each, room) for n, each in enumerate(trials, 1)}
        model = opened.consult()
        read = partial(_read, trials, model.llm_name or "")
        diagnosis.suggestion = await model.ask(
            _INSTRUCTIONS, material, _schema(len(trials)), read=read
        )
    except (NoVerdict, ProviderAccessError) as error:
        diagnosis.notes.append(f"There is no suggestion. {describe(error)}")
    finally:
        await judges.aclose()


def _choose_failures(diagnosis: Diagnosis) -> list[str]:
    """Choose failures to show the LLM: from each finding in turn, and from the unexplained ones."""
    lists = [finding.trial_ids for finding in diagnosis.findings]
    explained = set(chain(*lists))
    lists.append([each for each in diagnosis.failed_cells if each not in explained])
    in_turn = [each for each in chain(*zip_longest(*lists)) if each]
    return diagnosis.one_for_each_example(in_turn)[:MOST_FAILURES]


def _schema(failures: int) -> Fields:
    numbers = array(one_of(range(1, failures + 1), "A failure's number."))
    group = record(reason=string("What went wrong, in one sentence."), failures=numbers)
    return record(groups=array(group), change=string("The change, concretely."), fixes=numbers)


def _read(trials: list[Trial], judge: str, reply: Fields) -> Suggestion:
    def cited(numbers: list[int]) -> tuple[list[str], list[str]]:
        chosen = [trial for number, trial in enumerate(trials, 1) if number in numbers]
        return [each.example_id for each in chosen], [each.id for each in chosen]

    groups, placed = [], set[int]()
    for group in reply["groups"]:
        if own := [number for number in group["failures"] if number not in placed]:
            placed.update(own)
            groups.append(ReasonGroup(storable(group["reason"]).strip(), *cited(own)))
    if not (groups and reply["change"].strip() and reply["fixes"]):
        raise NoVerdict("needs a group, a change, and the numbers of the failures that it fixes")
    groups.sort(key=lambda group: -len(group.trial_ids))
    change = storable(reply["change"]).strip()
    return Suggestion(judge, len(trials), groups, change, *cited(reply["fixes"]))
