import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import write
from support.documents import write_pdf, write_word

from gradewell.files.documents import LONGEST_SECTION, read_documents
from gradewell.files.paragraphs import MAX_TEXT_BYTES
from gradewell.records.errors import BadInput

LEAVE = "Everyone has 15 days of paid leave a year, and may carry five of them over."
TRAVEL = "Trains are booked in second class, unless the journey takes over six hours."
KOREAN = "모든 직원은 매년 15일의 유급 휴가를 받으며, 그중 5일은 다음 해로 이월할 수 있습니다."
CHINESE = "每位员工每年享有十五天带薪年假，其中五天可以结转到下一年度使用，逾期作废。"


def sections(name):
    [found] = read_documents(Path(name)).documents.values()
    return [(section.heading, section.text) for section in found]


def test_markdown_reads_as_it_is_shown():
    write(
        "a.md",
        f"""
        ---
        layout: page
        ---
        # Handbook
        ## Leave
        Everyone has **15 days** of [paid leave](https://example.com/x) a year, and may carry five of them over.
        <!-- not for readers -->

        ##Travel

        {TRAVEL}

        | Grade | Limit |
        |---|---|
        | Staff | $120 |

        <table><tr>
        <td>Lead</td>
        <td>$150</td></tr></table>
        """,  # noqa: E501
    )
    assert sections("a.md") == [
        ("Leave", f"Handbook\n\nLeave\n\n{LEAVE}"),
        ("Travel", f"Travel\n\n{TRAVEL}\n\nGrade | Limit\nStaff | $120\n\nLead | $150"),
    ]


def test_word_has_headings_and_tables():
    write_word("a.docx", "# 휴가", KOREAN, "# Travel", TRAVEL, [["Grade", "Limit"], ["A<B", "$1"]])
    assert sections("a.docx") == [
        ("휴가", f"휴가\n\n{KOREAN}"),
        ("Travel", f"Travel\n\n{TRAVEL}\n\nGrade | Limit\nA<B | $1"),
    ]


def test_a_pdf_with_no_headings_names_its_pages():
    write_pdf("a.PDF", [], [LEAVE, TRAVEL], [KOREAN])
    assert sections("a.PDF") == [("Page 2", f"{LEAVE}\n{TRAVEL}\n\n{KOREAN}")]


def test_a_heading_at_the_end_of_a_page_stays_with_its_text():
    write_pdf("a.pdf", ["# Leave", LEAVE, "# Travel"], [TRAVEL])
    assert sections("a.pdf") == [("Leave", f"Leave\n\n{LEAVE}"), ("Travel", f"Travel\n\n{TRAVEL}")]


@pytest.mark.parametrize("row", [list, tuple])
def test_a_pdfs_table_keeps_its_cells_across_pages(row):
    header = row(["Grade", "Hotel limit", "Meals"])
    first, second = row(["Senior staff", "", "30 a day"]), row(["사원", "8만 원", "2만 원"])
    write_pdf("a.pdf", [TRAVEL, "", header, first], [header, second])
    [(_, text)] = sections("a.pdf")
    table = "Grade | Hotel limit | Meals\nSenior staff |  | 30 a day\n사원 | 8만 원 | 2만 원"
    assert text == f"{TRAVEL}\n\n{table}"


def test_each_part_of_a_long_table_has_its_heading_and_header():
    rows = [f"Grade {n} | {n} days a year" for n in range(300)]
    write("a.md", "\n".join(["# Leave", "Grade | Days", "---|---", *rows]))
    parts = [text.splitlines() for _, text in sections("a.md")]
    assert len(parts) > 1
    assert all(lines[:3] == ["Leave", "", "Grade | Days"] for lines in parts)
    assert [line for lines in parts for line in lines[3:]] == rows


def test_a_merged_cell_stands_in_each_row_and_column():
    write("a.md", "<table><tr><td rowspan=2>A<td colspan=2>B<tr><td>C<td>D</table>")
    assert sections("a.md") == [("", "A | B | B\nA | C | D")]


def test_an_encoding_is_for_the_files_that_are_not_unicode():
    write("docs/a.txt", KOREAN)
    Path("docs/b.txt").write_bytes("취소".encode("cp949"))
    assert "several encodings" in read_documents(Path("docs")).skipped[0]
    documents = read_documents(Path("docs"), "cp949").documents
    assert [found[0].text for found in documents.values()] == [KOREAN, "취소"]


@pytest.mark.parametrize("suffix", [".md", ".txt"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [(KOREAN, "cp949"), (CHINESE, "gbk"), (KOREAN, "utf-16"), (LEAVE, "utf-8-sig")],
)
def test_text_as_windows_saves_it(text, encoding, suffix):
    Path(f"a{suffix}").write_bytes(f"{text}\r\n\r\n{text}\r\n".encode(encoding))
    assert sections(f"a{suffix}") == [("", f"{text}\n\n{text}")]


def test_names_and_text_from_a_mac_are_composed():
    write(unicodedata.normalize("NFD", "docs/규정/휴가.txt"), unicodedata.normalize("NFD", KOREAN))
    assert read_documents(Path("docs")).documents["규정/휴가.txt"][0].text == KOREAN


def test_a_part_too_short_to_ask_about_joins_its_neighbour():
    write("a.md", f"# A\nHello.\n# B\n{LEAVE}\n# C\nBye.")
    assert sections("a.md") == [("A", f"A\n\nHello.\n\nB\n\n{LEAVE}\n\nC\n\nBye.")]


@given(
    st.lists(
        st.tuples(st.sampled_from(["ab ", "End. ", "字", "完。", "\n\n"]), st.integers(1, 900))
    )
)
def test_sections_are_short_and_lose_nothing(runs):
    text = "Start " + "".join(piece * times for piece, times in runs)
    write("a.txt", text)
    texts = [text for _, text in sections("a.txt")]
    assert "".join("".join(texts).split()) == "".join(text.split())
    assert max(len(each.encode()) for each in texts) < LONGEST_SECTION * 1.1


def test_what_cannot_be_read_is_named_and_the_rest_is_read():
    for name in ("good.md", ".git/notes.md", "~$lock.docx", "logo.png", "old.hwp", "fake.docx"):
        write(f"docs/{name}", LEAVE)
    write("docs/broken.pdf", "%PDF-1.4 and no more")
    write("docs/empty.md", "")
    write_pdf("docs/scan.pdf", [])
    write_word("docs/huge.docx", "a" * MAX_TEXT_BYTES)
    library = read_documents(Path("docs"))
    assert list(library.documents) == ["good.md"]
    fixes = {
        "broken.pdf": "save it again",
        "empty.md": "no text",
        "fake.docx": "as .docx",
        "huge.docx": "Split it",
        "old.hwp": "save it as",
        "scan.pdf": "OCR",
    }
    for line, (name, fix) in zip(library.skipped, fixes.items(), strict=True):
        assert name in line
        assert fix in line


def test_nothing_to_read_is_bad_input():
    with pytest.raises(BadInput, match="no folder or file"):
        read_documents(Path("docs"))
    write("docs/logo.png", "")
    with pytest.raises(BadInput, match=r"Documents end in `\.md`"):
        read_documents(Path("docs"))
