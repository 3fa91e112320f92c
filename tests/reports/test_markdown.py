"""Markdown is drawn safely, and other text stays as it was typed."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pages import MARKUP, words_of

from gradewell.reports.html.markdown import markdown
from gradewell.reports.html.text import Mark, in_full, reason, sentence

PIXEL = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNiAAAABgADNjd8qAAAAABJRU5ErkJggg=="  # noqa: E501
OUR_TAGS = "a bdi blockquote code div em hr li ol p pre span strong table tbody td th thead tr ul"


@pytest.mark.parametrize(
    "text",
    [
        *("a*b*c", "2 * 3 * 4", "2**3 + 4**5", "(a+b)*(c+d)*(e)", "单价*数量*折扣", "$x^*y^*$"),
        *("$1_000 or $2_000", "__init__.py", "snake_case_name", "_private and x_{1}"),
        *("f(*args, **kwargs)", "*.py,*.js", "src/**/*.py and lib/**/*.js", "COUNT(*), SUM(*)"),
        *(
            "010-****-1234, 138****5678",
            "김**님과 이**님",
            "***",
            "네~~ 좋아요~~",
            "/* a */ /** b */",
        ),
        *('<rules id="1">\n    <rule>Be kind &amp; brief</rule>\n</rules>', "<b>x</b> <a@b.co>"),
        *('{"a": "**b**", "c": "`d`"}', '[\n  "*a*",\n  "[b](https://c.d)"\n]'),
        *(r"C:\Users\*\_x \(y\) \\server", "a[i](x)", "[1]: https://example.com", "    x = 1"),
        *("42.", "2027. 1. 2. 회의", "1. 2. 회의", "+ added", ">= 5", ">>> 1", "#1 seller", "-5"),
        "[x](javascript:alert(1)) [y](JaVaScRiPt:z) [z](data:text/html,x) ![w](/pixel)",
        "| a |\n|---|\n| 1 | a cell with no header |",
        "> " * 40 + "deep",
    ],
)
def test_other_text_is_not_changed(text):
    assert markdown(text) == in_full(text)
    if "|" not in text and "deep" not in text and text[0] not in "{[":
        beside = re.findall("<p>(.*?)</p>", markdown(f"# Title\n\n{text}"), re.S)
        assert f">{beside[0]}</bdi>" in in_full(text)


@pytest.mark.parametrize(
    "text, html",
    [
        ("**Total:** *about* _ten_", "<strong>Total:</strong> <em>about</em> <em>ten</em>"),
        ("***both***, **a *b***", "<em><strong>both</strong></em>, <strong>a <em>b</em></strong>"),
        ('**"연차(15일)"**는 *꼭*이요', "<strong>&#34;연차(15일)&#34;</strong>는 <em>꼭</em>이요"),
        (
            "这是**“重点”**内容，**注意：**请看",
            "是<strong>“重点”</strong>内容，<strong>注意：</strong>请",
        ),
        ("**100%**입니다\n다음 줄", "</strong>입니다\n다음 줄"),
        ("3. c\n7. g", '<li value="3"><p>c</p></li><li value="7">'),
        ("Steps:\n- a\n  - b", "<ul><li><p>a</p><ul><li><p>b"),
        ("```py\nif a < b:\n    **c**\n```", "<code>if a &lt; b:\n    **c**</code>"),
        ("| 이름 | 수 |\n|---|--:|\n| `a` | 1 |", '<td><code>a</code></td><td class="right">1<'),
        ("[docs](https://a.b/c?d=1&e=2)", '<a href="https://a.b/c?d=1&amp;e=2"'),
        ("![chart](https://a.b/c.png)", '>chart</a> <span class="dim">image not loaded'),
        (f"**Here** ![dot]({PIXEL})", f'<img src="{PIXEL}"'),
    ],
)
def test_markdown_is_drawn(text, html):
    assert html in markdown(text)


PIECES = [*'*_`|#>-[]()!"\\ \n1a가中', "**", "```", "\n\n", "1. ", "|-|\n", "](https://a.b", MARKUP]


@settings(max_examples=150, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_word_is_lost_and_every_tag_is_ours(text):
    html = str(markdown(text))
    assert set(re.findall(r"</?(\w*)", html)) <= set(OUR_TAGS.split())
    assert all(each.startswith("https://") for each in re.findall(r' href="([^"]*)', html))
    if "](" not in text:
        assert Counter(re.findall("[a가中]", text)) <= Counter(words_of(html))


def test_a_quotation_is_marked_across_tags_and_has_one_anchor():
    text = "1. 1 day is **paid** leave\n2. more"
    html = markdown(text, [Mark(5, text.index(" leave"), "mark", ' id="q" class="quote"')])
    assert re.findall("<mark.*?>(.*?)</mark>", html) == ["day is ", "paid"]
    assert html.count('id="q"') == 1


def test_backticks_in_a_reason_are_code():
    assert "<code>a*b &lt;c&gt;</code> is **not** there" in sentence("`a*b <c>` is **not** there")
    assert "<code><mark>refund</mark></code> ran" in reason("`refund` ran", ["refund"])
    assert "<code>" not in sentence("```\nfenced\n```")
