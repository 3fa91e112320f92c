"""What the playground offers for one target and baseline, and how a person's form is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gradewell.playground.baselines import Sample, samples_of
from gradewell.playground.order import Change
from gradewell.playground.parameters import Parameter
from gradewell.playground.prompts import EditablePrompt, prompts_of
from gradewell.playground.service import Description
from gradewell.records.errors import BadInput
from gradewell.records.translation import _
from gradewell.store.datasets.examples import read_examples
from gradewell.workspace.experiments.provenance import FILES
from gradewell.workspace.views.overview import Overview


@dataclass(frozen=True)
class Offer:
    prompts: list[EditablePrompt]
    parameters: list[Parameter]
    samples: list[Sample]
    outdated_files: list[str]
    """Those that the target reads on import, and that have changed since the baseline."""

    def prompt(self, key: str) -> EditablePrompt | None:
        return next((each for each in self.prompts if each.key == key), None)

    def change(self, key: str, texts: Sequence[str], typed: Mapping[str, str]) -> Change:
        """Only what is offered can be changed."""
        known = {each.name: each for each in self.parameters}
        if (key and self.prompt(key) is None) or not typed.keys() <= known.keys():
            raise BadInput(_("The agent has changed since this page was loaded. Reload it."))
        values = {name: known[name].read(text) for name, text in typed.items()}
        values = {name: value for name, value in values.items() if value != known[name].value}
        before = after = {}
        if prompt := self.prompt(key):
            before, after = prompt.template.as_dict(), prompt.edited(texts).as_dict()
        change = Change(key, before, after, values, {name: known[name].value for name in values})
        if change.draft is None and not values:
            raise BadInput(_("Nothing is changed yet, so the answers would be the baseline's."))
        return change


def offer_of(baseline: Overview, description: Description) -> Offer:
    # A value for one of the examples' inputs would replace it in every example.
    examples = read_examples(baseline.store, baseline.results.plan[0][:50])
    inputs = {name for example in examples for name in example.inputs}
    then = baseline.record.settings.get(FILES)
    then = then if isinstance(then, dict) else {}
    return Offer(
        prompts_of(baseline, description.root, description.files),
        [each for each in description.parameters if each.name not in inputs],
        baseline.cached("samples", lambda: samples_of(baseline)),
        sorted(name for name, now in description.files.items() if then.get(name, now) != now),
    )
