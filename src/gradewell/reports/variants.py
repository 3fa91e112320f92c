"""The table of a target's variants."""

from collections.abc import Iterator, Sequence

from rich.console import Group
from rich.text import Text

from gradewell.analysis.comparisons.variants import Variant, Variants
from gradewell.records.translation import _
from gradewell.reports.layout import WARNING, Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import between, dollars, figure, percent, seconds

_RIVALS_NAMED = 3


def draw_variants(variants: Variants, labels: Sequence[str]) -> Group:
    rows = variants.rows
    keys = list(dict.fromkeys(key for row in rows for key in row.scores))
    numbers = {row.name: str(number) for number, row in enumerate(rows, 1)}
    has_errors = any(row.error_rate for row in rows)

    def cells(row: Variant, label: str) -> Iterator[str | Text]:
        yield numbers[row.name]
        yield safe(label, 60, "bold")
        for score in map(row.scores.get, keys):
            if score is None or score.mean is None:
                yield "–"
            else:
                interval = f" ({between(score.low, score.high)})" * (len(keys) == 1)
                yield Text.assemble(figure(score.mean), (interval, "dim"))
        yield "unknown" if row.cost is None else dollars(row.cost)
        yield "unknown" if row.latency is None else seconds(row.latency)
        if has_errors:
            yield percent(row.error_rate or 0)
        rivals = [numbers[name] for name in row.beaten_by]
        if row.unbeaten:
            yield Text("unbeaten", "bold green")
        elif rivals:
            more = "…" * (len(rivals) > _RIVALS_NAMED)
            yield Text(f"beaten by {', '.join(rivals[:_RIVALS_NAMED])}{more}", "dim")
        else:
            yield Text("incomplete", WARNING)

    headings = ["", "variant", *keys, "cost", "latency", *["errors"] * has_errors, ""]
    return Group(
        Heading("Variants"),
        table(headings, ([*cells(*each)] for each in zip(rows, labels, strict=True))),
        "",
        *(safe(text, style="dim") for text in notes(variants)),
        *(safe(text, style=WARNING) for text in variants.warnings),
    )


def notes(variants: Variants) -> Iterator[str]:
    yield (
        _(
            "Cost is the mean for a trial, and latency the median. One variant beats "
            "another if it is worse in no measure, and better in some measure by more "
            "than noise."
        )
    )
    for name, measure in (("cost", _("cost")), ("latency", _("latency"))):
        if name not in variants.compared:
            yield _("No variant's %(measure)s is known, so it is not compared.", measure=measure)
        elif any(getattr(row, name) is None for row in variants.rows):
            yield _(
                "A variant of unknown %(measure)s neither beats another nor is beaten.",
                measure=measure,
            )
