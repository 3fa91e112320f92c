"""`gradewell compare`"""

from gradewell.api.comparison import compare as compare_experiments
from gradewell.cli.options import NO_COLUMNS, AsJson, ColumnOptions
from gradewell.cli.output import print_json
from gradewell.reports.terminal import out
from gradewell.workspace.insights.comparing import CASES_SHOWN


def compare(
    baseline: str,
    /,
    *candidates: str,
    cases: int = CASES_SHOWN,
    markdown: bool = False,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Test whether each candidate is better or worse than the baseline.

    Args:
        baseline: An experiment's name, id or tag, `latest`, or an exported file.
        candidates: The experiments to compare with it, named in the same way.
        cases: How many broken and fixed examples to show for each score.
        markdown: Print Markdown, for a pull request.
    """
    comparison = compare_experiments(baseline, *candidates, columns=columns.columns())
    if as_json:
        print_json(comparison.as_dict())
    elif markdown:
        print(comparison.markdown(max(cases, 0)), end="")
    else:
        out().print(comparison.draw(max(cases, 0)))
