"""`gradewell.improve_prompt`: finds a better prompt, and tests it on held-out examples."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gradewell.analysis import improvement
from gradewell.api.comparison import Comparison, compare
from gradewell.engine.conversations.users import require_scenario
from gradewell.engine.environments.factory import require_environment
from gradewell.engine.options import RunOptions
from gradewell.evaluators.grading import as_evaluators
from gradewell.files.examples import Columns
from gradewell.improve.additions.search import AdditionSearch
from gradewell.improve.baseline import check_cost, run_baseline
from gradewell.improve.budget import BudgetExhausted, SearchBudget, require_budget, unknown_price
from gradewell.improve.drafts import FULL_MARKS, NO_BUDGET, Drafts
from gradewell.improve.journal import Journal
from gradewell.improve.parts import SearchSets, split
from gradewell.improve.prompt_runner import PromptRunner
from gradewell.improve.slot import Slot
from gradewell.improve.writer import CASES_A_ROUND, PromptWriter
from gradewell.models.bridge import wait_for
from gradewell.records.errors import BadInput, missing_extra
from gradewell.records.values import Fields, fingerprint
from gradewell.reports.terminal import note
from gradewell.reports.wording import counted, figure
from gradewell.store.database import Store
from gradewell.workspace.datasets.sources import as_dataset
from gradewell.workspace.prompts.prompt import Prompt
from gradewell.workspace.runs.replay import ReplaySource, baseline_for
from gradewell.workspace.runs.run import Run

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(slots=True)
class Improvement(improvement.ImprovementResult):
    """`rich.print(improvement)` shows the diff, the comparison and the cost."""

    def draw(self) -> "RenderableType":
        from gradewell.reports.improvement import draw_improvement

        if not isinstance(self.comparison, Comparison):
            return draw_improvement(self, None)
        # The report has the prompt's diff already.
        bare = [replace(each, changed_prompts=[]) for each in self.comparison.candidates]
        return draw_improvement(self, replace(self.comparison, candidates=bare).draw())

    __rich__ = draw


def improve_prompt(
    target: object,
    data: object,
    evaluators: object,
    *,
    prompt: str | os.PathLike[str] | Prompt | None = None,
    parameter: str | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    model: object = None,
    judge: object = None,
    key: str | None = None,
    worked_examples: bool = True,
    apply: bool = False,
    restart: bool = False,
    parameters: Fields | None = None,
    node: str | None = None,
    columns: Columns | None = None,
    limit: int | None = None,
    seed: int = 0,
    max_concurrency: int | None = None,
    timeout: float | None = None,
    max_steps: int | None = None,
    environment: object = None,
    user: object = None,
    replay: ReplaySource | None = None,
    progress: bool = True,
) -> Improvement:
    """Search for a better prompt, and test the best on examples that the search never saw.

    Calling it again resumes the search. The other arguments are those of `evaluate`.

    Args:
        prompt: The file that holds the prompt, `NAME@VERSION` of a stored one, or a `gw.Prompt`.
        parameter: The target's parameter that takes the prompt, if it does not read the file.
        max_calls: The most trials and requests for a prompt, together.
        max_cost: The most US dollars, for the target, the judge and `model` together.
        model: The LLM that rewrites the prompt after the additions, which need none. It is the
            judge, if that is an LLM, unless given. `"none"` for no LLM.
        key: The score to improve; the mean of all unless given. No other may get worse.
        worked_examples: Whether a draft may quote learning examples with their answers.
        apply: Write a prompt that proved better to the file, or save it as the next version.
        restart: Start again, with the whole budget.
        limit: Use a random part of the examples.
        seed: Decides the split and the order of the search.
        replay: An earlier run of your own prompt, whose model calls are not paid for again.
    """

    def say(line: str) -> None:
        if progress:
            note(line)

    chosen = {"max_concurrency": max_concurrency, "timeout": timeout, "max_steps": max_steps}
    options = RunOptions.of(**chosen, max_cost=max_cost, environment=environment, user=user)
    options = replace(options, max_cost=None)
    run = Run(as_evaluators(evaluators), options, judge=judge, progress=False)
    run.baseline = baseline_for(replay)
    run.check_replay()
    if not run.evaluators:
        raise BadInput("Name what a better prompt should score higher on, as in -e correctness.")
    require_environment(environment, run.evaluators)
    dataset = as_dataset(data, columns)
    if user is not None:
        require_scenario(dataset)
    for line in dataset.notes:
        say(line)
    dataset = dataset.sample(limit=limit, seed=seed if limit else None)
    parts = split(dataset, seed)
    spare = min(options.max_concurrency, len(parts.held_out))
    writer = PromptWriter.open(model, judge)
    if writer is not None and find_spec("gepa") is None:
        raise missing_extra("`improve` with an LLM that writes prompts", "improve")
    one_draft = len(parts.rank) + (2 * CASES_A_ROUND + 1 if writer else 0)
    fewest_calls = len(parts.rank) + one_draft + 2 * len(parts.held_out) + spare
    require_budget(max_calls, max_cost, fewest_calls)
    slot = Slot(target, prompt, parameter, parameters or {}, node, dataset.store)
    if apply:
        slot.require_applying()
    if writer is None and not slot.is_plain_text:
        raise BadInput(
            f"Text can't be added to {slot.name} without breaking its syntax. Keep the prompt in a "
            "text file of its own, use --parameter, or name an LLM to rewrite it with --model."
        )
    if max_cost is not None and writer is not None and writer.likely_cost({}) is None:
        raise unknown_price(f"`{writer.name}`")

    graders = wait_for(_graders(run, dataset.store))
    identity = fingerprint(slot.fingerprint(), list(dataset.revisions), graders, key, seed)
    if code := {name: options.settings()[name] for name in options.code()}:
        identity = fingerprint(identity, code)
    journal = Journal.open(dataset.store, identity, restart=restart)
    if spent := journal.trials + journal.requests:
        say(f"Resuming {journal.name} after {counted(spent, 'call')}. --restart starts again.")
    say(
        f"{len(parts.learn):,} examples to learn from, {len(parts.rank):,} to rank prompts, "
        f"{len(parts.held_out):,} held out for the verdict. "
        + (f"{writer.name} writes the later drafts." if writer else "No LLM writes drafts.")
    )
    budget = SearchBudget(journal, max_calls, max_cost)
    runner = PromptRunner(slot, dataset, run, journal, budget)
    if max_cost is not None and len(journal.prompts) <= 1 and not journal.drafts:
        check_cost(slot, runner, budget, parts.rank[0], fewest_calls)
    objective = run_baseline(slot, runner, budget, parts.rank, key)
    drafts = Drafts(slot, parts, runner, objective, budget, spare, say)
    say(f"Your prompt scores {figure(drafts.best().score or 0.0)}.")

    additions = AdditionSearch(drafts, run.evaluators, writer, may_quote=worked_examples)
    ended = additions.run() if slot.is_plain_text else FULL_MARKS  # or else the writer goes on
    if writer is not None and not drafts.has_full_marks:
        from gradewell.improve.optimizer import Optimizer

        if ended == NO_BUDGET and len(drafts.candidates) == 1:
            say("The budget leaves no room for the additions. Raise it, or use --model none.")
        ended = Optimizer(drafts, writer, journal, *additions.best()).run(seed)
    best, comparison, complete = drafts.best(), None, True
    if best.prompt != slot.text:
        comparison, complete = _verdict(slot.text, best.prompt, parts, runner, journal, budget, say)
    found = Improvement(
        name=journal.name,
        source=slot.name,
        keys=objective.keys,
        examples={part: len(getattr(parts, part)) for part in ("learn", "rank", "held_out")},
        candidates=drafts.candidates,
        best=best,
        ended=ended,
        comparison=comparison,
        finalists=len(journal.finalists),
        complete=complete,
        spending=budget.spending(),
        can_apply=slot.path is not None or slot.stored is not None,
        is_stored=slot.stored is not None,
    )
    if apply and found.improved:
        found.saved = slot.apply(best.prompt, f"Found by {journal.name}, from {slot.name}.")
        found.applied = True
    return found


async def _graders(run: Run, store: Store) -> list[str]:
    async with run.opened(store):
        return [each.grader.fingerprint for each in run.bound]


def _verdict(
    original: str,
    best: str,
    parts: SearchSets,
    runner: PromptRunner,
    journal: Journal,
    budget: SearchBudget,
    say: Callable[[str], None],
) -> tuple[Comparison | None, bool]:
    """The comparison on the held-out examples, and whether every trial of it is graded.

    If the search resumed after an earlier verdict, it corrects for the multiple comparisons.
    """
    examples, number = parts.held_out, journal.number_of(best)
    try:
        if trials_left := sum(
            runner.trials_left(each, examples, held_out=True) for each in (original, best)
        ):
            budget.require(trials_left)
            say("Testing the best draft against your prompt on the held-out examples.")
        journal.finalists = [*(each for each in journal.finalists if each != number), number]
        journal.save()
        sides = [runner.run(each, examples, held_out=True) for each in (original, best)]
    except BudgetExhausted:
        return None, False
    earlier = (runner.find(journal.prompts[each], held_out=True) for each in journal.finalists[:-1])
    every = compare(sides[0], *filter(None, earlier), sides[1])
    complete = all(side.summary().complete for side in sides)
    return Comparison(every.baseline, every.candidates[-1:], every.sides[-1:]), complete
