import csv
from pathlib import Path

import pytest
from support.commands import gradewell, write

import gradewell as gw
from gradewell.files.tables import read_table
from gradewell.workspace.review.calibration import draw_sheet, read_sheet


def answers(question="How many days?"):
    """The judge passes the even answers, and people those that are even or divide by five."""

    def even(outputs) -> bool:
        return outputs["output"] % 2 == 0

    data = [{"inputs": {"question": question, "n": n}} for n in range(200)]
    return gw.evaluate(lambda inputs: inputs["n"], data, [even], progress=False)


def fill(sheet, filled, words=("O", "X"), encoding="utf-8"):
    rows = [record for _, record in read_table(sheet).records]
    with Path(filled).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for row in rows:
            n = int(row["answer"])
            writer.writerow(row | {"verdict (O/X)": words[n % 2 != 0 and n % 5 != 0]})
    return rows


def test_a_files_labels_measure_the_judge():
    rows = "".join(
        f"q{n},a,{'ab'[n % 2]},{('정답', '오답', '정답', '정답', '')[n % 5]}\n" for n in range(50)
    )
    write("results.csv", "question,expected,got,검수\n" + rows)
    columns = ("--reference", "expected", "--output", "got", "--label", "검수")
    gradewell("score", "results.csv", "-e", "exact_match", *columns)
    report = gradewell("calibrate", "latest", "--json").json["scores"]["exact_match"]
    assert (report["labelled"], report["agreement"], report["kappa"]) == (40, 0.5, 0)
    assert report["corrected"]["low"] < report["corrected"]["mean"] == 0.75
    shown = gradewell("calibrate", "--picked").out
    assert "not corrected" in shown and "the judge said right, people said wrong (3 of 5)" in shown


def test_a_blind_sheet_goes_out_and_comes_back():
    experiment = answers()
    assert gradewell("calibrate").refused("--sheet")
    assert gradewell("calibrate", "--sheet", "blind.xlsx", "--size", 200).code == 0
    rows = fill("blind.xlsx", "filled.csv")
    assert list(rows[0]) == ["trial", "question", "reference", "answer", "verdict (O/X)", "comment"]
    report = gradewell("calibrate", "--labels", "filled.csv", "--json").json["scores"]["even"]
    assert (report["agreement"], report["corrected"]["mean"]) == pytest.approx((0.9, 0.6))
    assert experiment.summary().scores["even"].mean == 0.5


@pytest.mark.parametrize(
    ("question", "words", "encoding"),
    [
        ("연차 휴가는 며칠인가요?", ("정답", "오답"), "cp949"),
        ("每年有几天年假？", ("对", "错"), "gbk"),
    ],
)
def test_a_second_sheet_adds_other_answers(question, words, encoding):
    experiment = answers(question)
    for name in ("first", "second"):
        draw_sheet(experiment, f"{name}.csv", 100)
        fill(f"{name}.csv", f"{name}.csv", words, encoding)
        assert read_sheet(experiment, f"{name}.csv") == 100
    read_sheet(experiment, "second.csv")
    assert gw.calibrate(experiment).scores["even"].random_labels == 200


def test_a_sheet_is_neither_overwritten_nor_read_into_another_experiment():
    experiment = answers()
    draw_sheet(experiment, "blind.csv", 5)
    with pytest.raises(gw.BadInput, match="no label yet"):
        read_sheet(experiment, "blind.csv")
    fill("blind.csv", "blind.csv")
    with pytest.raises(gw.BadInput, match="may hold someone's labels"):
        draw_sheet(experiment, "blind.csv")
    with pytest.raises(gw.BadInput, match="no trial of"):
        read_sheet(answers(), "blind.csv")
