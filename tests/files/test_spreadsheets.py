import datetime
import gzip
import unicodedata
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support.files import examples_of, fields_of, saved, workbook

from gradewell.files.examples import read_examples
from gradewell.files.tables import read_table
from gradewell.records.errors import BadInput

CLEAN = 'question,answer,source\n"Leave, in days?",15,leave.md\nAgent code?,007,codes.md\n'
READ = [
    ({"question": "Leave, in days?"}, {"answer": "15"}, {"source": "leave.md"}),
    ({"question": "Agent code?"}, {"answer": "007"}, {"source": "codes.md"}),
]
KOREAN = "질문,정답,출처\n연차는 며칠인가요?,15일입니다,휴가.md\n"
CHINESE = "问题,标准答案,来源\n年假有几天？,十五天,休假.md\n"

AS_SAVED = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": "question;answer;source\nLeave, in days?;15;leave.md\nAgent code?;007;codes.md",
    "tabs": "question\tanswer\tsource\nLeave, in days?\t15\tleave.md\nAgent code?\t007\tcodes.md",
    "sep line": "sep=,\n" + CLEAN,
    "title": "Golden set,,\n\nExported:,2024-03-01,\n" + CLEAN,
    "group header": "Input,Expected,\n" + CLEAN,
    "author line": "작성자,김민수,작성일,2027-01-02\n" + CLEAN,
    "prompt line": "Prompt,v3,Date,2027-01-02\n" + CLEAN,
    "translated header": CLEAN.replace("source\n", "source\n질문,정답,출처\n"),
    "row of types": CLEAN.replace("source\n", "source\nstring,string,(optional)\n"),
    "two header rows": CLEAN.replace("answer,source\n", "Expected,\n,answer,source\n"),
    "average": CLEAN + "2,Average,0.5\n",
    "total and average": CLEAN + "Total,2,\n,평균,87%\n",
    "totals": CLEAN + "Total,2,\n",
    "korean totals": CLEAN + "합계: 2건,,\n",
    "empty rows": CLEAN.replace("leave.md\n", "leave.md\n,,\n  \n") + ",,\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",15,", ", 15 ,").replace("answer,", " answer ,"),
    "no-break spaces": CLEAN.replace("Agent code", "Agent\xa0code"),
    "fence": f"```csv\n{CLEAN}```\n\n",
    "header again": CLEAN.replace("Agent", "question,answer,source\nAgent"),
    "headings": 'source,question,answer\nleave.md,,\n,"Leave, in days?",15\n'
    "codes.md,,\n,Agent code?,007\n",
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_csv_as_really_saved_reads_as_the_clean_one(form):
    assert fields_of(saved("a.CSV", AS_SAVED[form])) == READ


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (KOREAN, "cp949"),
        (KOREAN, "utf-16"),
        (KOREAN, "utf-8-sig"),
        (CHINESE, "gbk"),
        (CHINESE, "utf-16"),
        ("question,answer,source\nGröße der Straße?,Fünf Häuser für Müller,b\n", "cp1252"),
        ("question,answer,source\nСколько дней отпуска?,Пятнадцать,b\n", "cp1251"),
        ("question,answer,source\nKolik dní dovolené?,Příliš málo: patnáct,b\n", "cp1250"),
        ("question,answer,source\nลาพักร้อนได้กี่วัน,สิบห้าวัน,b\n", "cp874"),
        ("question,answer,source\n有給休暇は何日ですか,十五日です,b\n", "euc_jp"),
    ],
)
def test_encodings(text, encoding):
    header, row = (line.split(",") for line in text.splitlines())
    expected = tuple({name: cell} for name, cell in zip(header, row, strict=True))
    assert fields_of(saved("a.csv", text, encoding)) == [expected]


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_korean_that_first_comes_late_in_a_large_file(encoding):
    text = "question,answer\n" + "plain question,yes\n" * 20_000 + "연차는 며칠인가요?,15일입니다\n"
    assert examples_of(saved("a.csv", text, encoding))[-1].outputs == {"answer": "15일입니다"}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp949", ["취소", "취소"]), ("gbk", ["对", "错"]), ("cp1252", ["£5", "café"])],
)
def test_an_encoding_that_a_few_bytes_cannot_tell_is_asked_for(encoding, words):
    text = "question,answer\n" + "".join(f"Is {n} right?,{words[n % 2]}\n" for n in range(100))
    with pytest.raises(BadInput, match=f"several encodings: .*{words[0]}.*encoding="):
        examples_of(saved("a.csv", text, encoding))
    assert [e.outputs["answer"] for e in examples_of("a.csv", encoding=encoding)] == words * 50


def test_a_named_encoding():
    assert fields_of(saved("a.csv", CLEAN, "utf-8-sig"), encoding="UTF8") == READ
    saved("a.csv", KOREAN, "cp949")
    for encoding, message in (
        ("utf-8", "line 1: this is not utf-8"),
        ("hex", "no encoding"),
        ("utf-16", "not utf-16"),
    ):
        with pytest.raises(BadInput, match=message):
            examples_of("a.csv", encoding=encoding)


def test_the_header_row_is_asked_for_and_obeyed():
    saved("a.csv", "question,answer\n질문,Question in Korean\nHow long?,15\n")
    with pytest.raises(BadInput, match=r"line 2 may be a second header.*header_row="):
        examples_of("a.csv")
    assert len(examples_of("a.csv", header_row=1)) == 2
    assert [e.inputs for e in examples_of("a.csv", header_row=2)] == [{"질문": "How long?"}]
    assert len(examples_of("a.csv", header_row=0, input="column 1")) == 3
    for row, message in ((9, "no row with names"), (-1, "from 1")):
        with pytest.raises(BadInput, match=message):
            examples_of("a.csv", header_row=row)


def test_a_last_answer_that_is_a_word_for_totals_is_kept():
    assert len(examples_of(saved("a.csv", "input,answer\n95,Good\n70,Average\n"))) == 2


def test_a_workbook_says_what_it_left_out():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["question", "old", "sum", "lookup", "stored", '=UPPER("q")'])
        sheet.write_column("B1", ["answer", "no", "=1+1"])
        sheet.write_formula("B4", "=NA()", None, "#N/A")
        sheet.write_formula("B5", "=2+2", None, 4)
        sheet.write("B6", "orphan")
        sheet.set_row(1, options={"hidden": True})
    reading = read_examples("a.xlsx")
    read = {row.example.inputs["question"]: row.example.outputs["answer"] for row in reading.rows}
    assert read == {"sum": "", "lookup": "", "stored": "4"}
    said = " ".join(reading.notes)
    assert "Hidden rows were left out: 2." in said
    assert "#N/A, were read as blank: B4." in said
    assert "no stored value were read as blank: B3, A6." in said


@pytest.mark.parametrize("name", ["a.xls", "a.ods"])
def test_a_workbook_whose_formats_cannot_be_read_is_refused(name):
    with pytest.raises(BadInput, match=r"Save it as \.xlsx"):
        examples_of(saved(name, "any bytes"))


def test_a_group_named_only_in_its_first_row():
    def sources(text):
        return [example.metadata.get("source") for example in examples_of(saved("a.csv", text))]

    grouped = "source,question,answer\na,q,1\n,r,2\n소계,,2\nb,s,3\n,t,4\n,u,5\n"
    assert sources(grouped) == ["a", "a", "b", "b", "b"]
    assert sources("source,question\na,q\na,r\n,s\n") == ["a", "a", None]
    assert sources("question,source\nq,a\nr,\n") == ["a", None]


def test_a_heading_merged_across_the_table_names_a_group():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["question", "answer"])
        sheet.merge_range("A2:B2", "Leave")
        sheet.write_row("A3", ["How long?", "15"])
    assert fields_of("a.xlsx") == [
        ({"question": "How long?"}, {"answer": "15"}, {"group": "Leave"})
    ]


def test_decomposed_korean_is_composed():
    decomposed = fields_of(saved("a.csv", unicodedata.normalize("NFD", KOREAN)))
    assert decomposed == fields_of(saved("b.csv", KOREAN))


def test_gzip():
    Path("a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert fields_of("a.csv.gz") == READ


def test_text_stays_text():
    values = ["007", "NO", "1.10", "N/A", "12345678901234567890123", "null", "[1, 2]", "a, b"]
    text = "question,answer\n" + "".join(f'"{value}","{value}"\n' for value in values)
    read = fields_of(saved("a.csv", text), input="question")
    assert read == [({"question": v}, {"answer": v}, {}) for v in values]


def test_a_cell_of_several_lines():
    (example,) = examples_of(saved("a.csv", 'question,answer\r\n"one\r\n\r\ntwo",x\r\n'))
    assert example.inputs == {"question": "one\n\ntwo"}


def test_a_question_named_total_is_kept():
    assert len(examples_of(saved("a.csv", CLEAN + "Total,The sum of all parts,a.md\n"))) == 3


def test_what_was_left_out_is_said():
    reading = read_examples(saved("a.csv", "Golden set\n" + CLEAN + "Total,2,\n"))
    list(reading.rows)
    assert reading.notes == [
        "Columns of a.csv. Input: `question`; reference: `answer`; metadata: `source`.",
        "The header is line 2; what is above it was left out.",
        "The totals in line 5 were left out.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Paris, France?,yes,a.md\n", "line 4 has 4 cells, but the header has 3"),
        (CLEAN + '"never closed,x,y\nnext,x,y\n', "line 4: a cell opens with a double quote"),
        (CLEAN + ",an answer,a.md\n", "line 4 has nothing in `question`"),
        ("question,answer,answer\nq,a,b\n", "line 1: two columns are named `answer`"),
        ("question,answer\n", "has no examples"),
        ("question\nHello, you\nHi, all\n", "line 2 has 2 cells, but the header has 1"),
        ("question,answer\nThe user's question,The right answer\nWhy?,So", "line 2 may describe"),
        ("", "is empty"),
        ("How many days?\nWho approves?\n", "add a header"),
        ("How many days?,15\nWho approves?,Kim\n", "add a header"),
    ],
)
def test_a_broken_csv_gives_its_line_and_cause(text, message):
    with pytest.raises(BadInput, match=message):
        examples_of(saved("a.csv", text))


def test_a_missing_file_names_its_neighbour():
    saved("golden.csv", CLEAN)
    with pytest.raises(BadInput, match=r"no file goldn\.csv.*Did you mean `golden\.csv`"):
        read_examples("goldn.csv")


@given(st.text("qa,;\t\"\n\r question answer 정답[]{}'=.\0", max_size=80), st.booleans())
def test_any_text_is_read_or_refused(text, with_header):
    try:
        examples = examples_of(saved("a.csv", "question,answer\n" * with_header + text))
    except BadInput as error:
        assert "a.csv" in str(error)
    else:
        assert all(any(example.inputs.values()) for example in examples)


def test_a_plain_table_keeps_rows_and_their_numbers():
    table = read_table(saved("a.csv", "Sheet for Kim\ntrial,판정\nt1,O\n\nt2,\n"))
    assert list(table.records) == [
        (3, {"trial": "t1", "판정": "O"}),
        (5, {"trial": "t2", "판정": ""}),
    ]


def test_numbers_and_dates_in_a_workbook_read_as_they_are_shown():
    day = datetime.date(2024, 3, 15)
    cells = {
        "15": 15,
        "0.3": 0.1 + 0.2,
        "007": (7, "000"),
        "1.10": (1.1, "0.00"),
        "15%": (0.15, "0%"),
        "1,500원": (1500, '#,##0"원"'),
        "2024-03-15": (day, 14),
        "2024년 3월 15일": (day, 'yyyy"년" m"월" d"일"'),
        "9:30": (datetime.time(9, 30), "h:mm"),
        "30:00": (1.25, "[h]:mm"),
        "123456789012345": 123456789012345,
        "TRUE": True,
    }
    rows = [[], [None, "question", "answer"], *([None, "q", cell] for cell in cells.values())]
    examples = examples_of(workbook("a.xlsx", Cases=rows))
    assert [example.outputs["answer"] for example in examples] == list(cells)


def test_a_merged_cell_stands_in_each_of_its_rows():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "골든셋")
        sheet.write_row("A2", ["출처", "질문", "정답"])
        sheet.merge_range("A3:A4", "휴가.md")
        for row in (3, 4, 5):
            sheet.write_row(f"B{row}", [f"질문 {row}", "네"])
    sources = [example.metadata.get("출처") for example in examples_of("a.xlsx")]
    assert sources == ["휴가.md", "휴가.md", None]


def test_the_sheet_with_examples_is_found_and_two_are_ambiguous():
    notes, cases = [["Read me"], ["Ask Kim"]], [["question", "answer"], ["first", "a"]]
    assert len(examples_of(workbook("one.xlsx", Notes=notes, Cases=cases))) == 1
    workbook("two.xlsx", Notes=notes, March=cases, April=[*cases, ["second", "b"]])
    with pytest.raises(BadInput, match=r"`March`, `April`\. Pick one with `Columns\(sheet="):
        examples_of("two.xlsx")
    assert len(examples_of("two.xlsx", sheet="april")) == 2
    assert len(examples_of("two.xlsx", sheet="2")) == 1
    with pytest.raises(BadInput, match=r"no sheet `Marc`. Did you mean `March`"):
        examples_of("two.xlsx", sheet="Marc")


def test_a_damaged_workbook_is_named():
    whole = Path(workbook("a.xlsx", Cases=[["question"], ["q"]])).read_bytes()
    for content in (whole[: len(whole) // 2], CLEAN.encode()):
        Path("a.xlsx").write_bytes(content)
        with pytest.raises(BadInput, match="damaged or is not a workbook"):
            examples_of("a.xlsx")


def test_a_workbook_that_would_fill_memory_is_refused(monkeypatch):
    with xlsxwriter.Workbook("corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "question")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(BadInput, match="over the limit of 10,000,000 cells"):
        examples_of("corner.xlsx")

    with xlsxwriter.Workbook("repeated.xlsx") as book:
        book.add_worksheet().write_column("A1", ["question", *["x" * 32_000] * 16_000])
    with pytest.raises(BadInput, match=r"The text of .* over the limit of 500 MB"):
        examples_of("repeated.xlsx")

    monkeypatch.setattr("gradewell.files.workbook.MAX_UNPACKED", 1_000_000)
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    with pytest.raises(BadInput, match="unzipped, is over the limit of 1 MB"):
        examples_of("bomb.xlsx")
