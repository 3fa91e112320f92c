"""Working through lists, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect
from support.examples import echo, examples, run, same
from support.server import serving

import gradewell as gw
from gradewell.workspace.views import experiment_list

expect.set_options(timeout=20_000)


def test_the_side_panel_steps_across_pages_and_the_place_is_never_lost(open_tab):
    def size(inputs):
        return int(inputs["question"][1:])

    run(echo, 70, [same, size], name="run")
    tab = open_tab(viewport={"width": 1366, "height": 768})
    tab.goto("/experiments/run")
    rows, panel = tab.locator(".trials tbody tr"), tab.locator("#side-panel")
    expect(rows.nth(4)).to_be_in_viewport(ratio=1)
    tab.keyboard.press("i")
    tab.get_by_label("size, at least").fill("10")
    tab.keyboard.press("Enter")
    expect(tab.locator("#counter")).to_contain_text("60 of 70 trials")
    assert tab.url.endswith("?min.score%3Asize=10")
    for order in ("ascending", "descending"):
        tab.get_by_role("link", name="size", exact=True).click()
        expect(tab.locator("[aria-sort]")).to_have_attribute("aria-sort", order)

    rows.nth(48).locator("[data-title=Input]").click()
    expect(panel).to_contain_text("q21")
    for key in "jjj":
        tab.keyboard.press(key)
    expect(panel).to_contain_text(re.compile("52 of 60.*q18", re.S))
    expect(tab.locator("tr[aria-current]")).to_be_in_viewport()
    sent = tab.url
    for key in ("k", "ArrowUp"):
        tab.keyboard.press(key)
    expect(panel).to_contain_text(re.compile("50 of 60.*q20", re.S))
    scrolled = tab.evaluate("scrollY")
    tab.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    assert tab.evaluate("scrollY") == scrolled > 0 and "peek" not in tab.url

    # Into the trial's page, over the end of the list's page there, and up again.
    tab.keyboard.press("Enter")
    for key in ("Enter", "j", "u"):
        with tab.expect_navigation(url=lambda url: "peek" not in url):
            tab.keyboard.press(key)
    expect(tab.locator("#counter")).to_contain_text(re.compile(r"60 of 70 trials\s+51 to 60"))
    expect(tab.locator("tr:focus-within")).to_contain_text("q19")

    tab.goto(sent)
    expect(panel).to_contain_text(re.compile("52 of 60.*q18", re.S))


def test_open_pages_follow_the_store_and_keep_their_ticks(open_tab, server, monkeypatch):
    monkeypatch.setattr(experiment_list, "PAGE_SIZE", 2)
    go_on, is_resumed = threading.Event(), threading.Event()

    def agent(inputs):
        if not is_resumed.is_set():
            raise KeyboardInterrupt
        go_on.wait(60)
        return echo(inputs)

    for name in "ab":
        run(echo, name=name)
    with pytest.raises(KeyboardInterrupt):
        run(agent, name="stopped")
    tab = open_tab(timezone_id="Asia/Seoul")
    tab.clock.install()

    def wait_for(selector, text):
        """The page asks every few seconds, so its clock is put forward."""
        for _ in range(200):
            tab.clock.fast_forward(5000)
            if text in " ".join(tab.locator(selector).all_inner_texts()):
                return
            tab.wait_for_timeout(100)
        raise AssertionError(f"{text!r} never came")

    tab.goto("/")
    expect(tab.locator("footer")).to_contain_text("Asia/Seoul")
    tab.get_by_label("Compare b").check()
    run(echo, examples(), name="c")
    wait_for("#counter", "4 experiments")
    tab.get_by_role("link", name="Next page").click()
    expect(tab.get_by_label("Compare b")).to_be_checked()
    tab.get_by_label("Compare b").uncheck()
    tab.get_by_label("Compare a").check()
    tab.get_by_role("link", name="Previous page").click()
    tab.get_by_label("Compare c").check()
    expect(tab.locator(".selection")).to_contain_text("2 selected")
    tab.get_by_role("button", name="Compare").click()
    expect(tab.locator("main")).to_contain_text("c against a")

    resume = threading.Thread(target=gw.evaluate, args=[agent], kwargs={"experiment": "stopped"})
    try:
        with serving(server.store) as doomed:
            tab.goto(f"{doomed.url}/experiments/stopped")
            expect(tab.locator("h1")).to_contain_text("interrupted")
            is_resumed.set()
            resume.start()
            wait_for("h1", "running")
            assert "Incomplete" not in tab.locator("main").inner_text()
        wait_for(".lost", "does not answer")
        assert "running" not in tab.locator("main").inner_text()
    finally:
        go_on.set()
        resume.join()
