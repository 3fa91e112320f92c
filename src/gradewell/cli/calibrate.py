"""`gradewell calibrate`"""

from pathlib import Path

from gradewell.api.experiment import Experiment
from gradewell.cli.options import AsJson, ExperimentName
from gradewell.cli.output import Force, print_json
from gradewell.files.rows import Columns
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note, out
from gradewell.reports.wording import counted
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.review import calibration


def calibrate(
    experiment: ExperimentName = "latest",
    /,
    *,
    sheet: str | None = None,
    size: int | None = None,
    force: Force = False,
    labels: list[str] | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    key: str | None = None,
    picked: bool = False,
    cases: int = calibration.CASES_SHOWN,
    as_json: AsJson = False,
) -> None:
    """Measure a judge against human labels, and correct the score for its bias.

    Args:
        sheet: Write a random sample to this .xlsx or .csv file, for a person to label. The judge's
            verdicts are hidden.
        size: How many answers the sheet holds. Default: 100.
        labels: Read and store the labels from this filled-in sheet.
        header_row: The row of that sheet that names the columns.
        encoding: The encoding of that sheet, if it is a text file.
        key: Calibrate only this score. Labels that are read apply only to it.
        picked: The scored file's labelled rows are not a random sample, so do not use them to
            correct the score.
        cases: How many false passes and false fails to show.
    """
    found = Experiment.load(experiment)
    if size is not None and sheet is None:
        raise BadInput("--size is for a sheet. Add --sheet FILE.xlsx.")
    if len({Path(x).stem for x in labels or ()}) < len(set(labels or ())):
        raise BadInput(
            "Labels are stored under their sheet's name, and two of these sheets have the same "
            "one. Name each after its labeller."
        )
    for path in labels or ():
        stored = calibration.read_sheet(
            found, path, key=key, columns=Columns(header_row=header_row, encoding=encoding)
        )
        note(f"Stored {counted(stored, 'label')} from {path}.")
    if sheet is not None:
        rows = calibration.draw_sheet(
            found, sheet, calibration.SHEET_SIZE if size is None else size, force=force
        )
        note(
            f"Wrote a random sample of {counted(rows, 'answer')} to {sheet}. Ask a colleague to "
            "mark each one O (right) or X (wrong). Then run: gradewell calibrate "
            f"{quoted(found.name)} --labels {quoted(sheet)}",
            "",
        )
        if as_json:
            print_json({"name": found.name, "sheet": sheet, "rows": rows, "scores": {}})
        return
    measured = calibration.calibrate(found, key=key, picked=picked)
    if as_json:
        print_json(measured.as_dict())
    else:
        out().print(measured.draw(max(cases, 0)))
