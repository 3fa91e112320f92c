"""The pages in Korean and Chinese."""

import re

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po
from playwright.sync_api import expect
from support.pages import LEAVE_ZH, TRAVEL_EN, TRAVEL_KO, Reader, run_agent, send_traces

from gradewell.records.translation import LOCALES, catalogue_path

TRANSLATED = ("ko", "zh-Hans")
KEPT = re.compile(r"%\(\w+\)s|`[^`]*`|%%?")
"""Placeholders, code and percent signs. A lone percent sign would crash its page."""


def entries_of(language):
    with catalogue_path(language).open("rb") as file:
        return [entry for entry in read_po(file) if entry.id]


def last_form(text):
    return text if isinstance(text, str) else text[-1]


@pytest.mark.filterwarnings("ignore")
def test_the_catalogues_hold_the_messages_of_the_source():
    with (LOCALES / "babel.cfg").open() as file:
        found = extract_from_dir(LOCALES.parent, *parse_mapping_cfg(file))
    used = {(context, last_form(message)) for *_, message, _, context in found}
    for language in TRANSLATED:
        held = {(entry.context, last_form(entry.id)) for entry in entries_of(language)}
        assert not used ^ held, "Run `make messages`."


@pytest.mark.parametrize("language", TRANSLATED)
def test_each_message_is_translated_and_keeps_its_placeholders(language):
    for entry in entries_of(language):
        english, translated = last_form(entry.id), last_form(entry.string)
        assert translated, english
        assert set(KEPT.findall(translated)) == set(KEPT.findall(english))


@pytest.mark.parametrize(
    ("accepted", "language", "heading"),
    [
        ("ko-KR,ko;q=0.9,en;q=0.8", "ko", "실험"),
        ("zh-CN,zh;q=0.9", "zh-Hans", "实验"),
        ("zh-TW", "zh-Hans", "实验"),
        ("ko;q=0.5, zh-Hans;q=0.7", "zh-Hans", "实验"),
        ("fr,ko;q=0.1", "ko", "실험"),
        ("en-GB,ko;q=0.9", "en", "Experiments"),
        ("ko;q=0,fr", "en", "Experiments"),
        (";;q=,*", "en", "Experiments"),
    ],
)
def test_the_browsers_language_decides(server, accepted, language, heading):
    with Reader(server.url, **{"accept-language": accepted}) as reader:
        page = reader.get("/")
    assert f'<html lang="{language}"' in page.text
    assert f"<title>{heading}" in page.text
    assert "Accept-Language" in page.headers["vary"]


@pytest.mark.parametrize(
    ("language", "notice"), [("ko", "모델이 작성했습니다"), ("zh", "由模型撰写")]
)
def test_every_page_is_drawn_and_says_who_translated_it(server, language, notice):
    run_agent("old")
    run_agent("new", wrong=[TRAVEL_KO, TRAVEL_EN], crashes=[LEAVE_ZH])
    send_traces(server.store)
    with Reader(server.url, **{"accept-language": language}) as reader:
        reader.post("/experiments/new/queue").raise_for_status()
        assert len(reader.crawl()) > 30
        text = reader.text("/experiments/new")
    assert notice in text
    assert TRAVEL_EN in text


def test_a_language_chosen_in_the_footer_outranks_the_browsers(open_tab):
    tab = open_tab(locale="ko-KR")
    tab.goto("/datasets")
    expect(tab.locator("h1")).to_contain_text("데이터셋")
    tab.get_by_role("button", name="简体中文").click()
    expect(tab.locator("h1")).to_contain_text("数据集")
    tab.goto("/")
    expect(tab.locator("html")).to_have_attribute("lang", "zh-Hans")
