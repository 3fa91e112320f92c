"""Two people review one experiment at the same time, in Chromium."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.pages import GOLDEN, TRAVEL_EN, run_agent, trial_of

import gradewell as gw

expect.set_options(timeout=20_000)


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)


def check(tab, name):
    found = Axe().run(tab).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], name


def correct(tab, reference):
    tab.keyboard.press("c")
    tab.keyboard.press("Control+a")
    tab.keyboard.type(reference)
    tab.keyboard.press("Escape")


def test_from_a_shared_queue_to_a_regraded_experiment(open_tab):
    run_agent("run", wrong=GOLDEN, evaluators=["contains"])
    first, second = tabs = [open_tab(), open_tab()]
    first.goto("/experiments/run/calibration")
    first.get_by_role("button", name="Draw a random queue").click()
    expect(first.locator("h1")).to_have_text("Item 1 of 4")
    item = first.url
    second.goto("/queues")
    second.get_by_role("link", name="Start").click()
    expect(second.locator("h1")).to_have_text("Item 2 of 4")
    second.goto(item)
    expect(second.locator("main")).to_contain_text("Someone else has this item open")
    for tab, reference in zip(tabs, ("nothing", "something"), strict=True):
        tab.get_by_label("Your name").fill("김민수")
        tab.keyboard.press("Escape")
        correct(tab, reference)
    press(first, "p")

    second.keyboard.press("f")
    expect(second.locator(".refusal")).to_contain_text("nothing")
    second.reload()
    expect(second.locator(".keep textarea")).to_have_value("something")
    second.get_by_role("button", name="Discard").click()
    press(second, "f")
    press(second, "b")
    second.keyboard.press("n")
    second.keyboard.type("근거가 없습니다")
    press(second, "Control+Enter")
    expect(second.locator(".judgement", has_text="김민수 #2")).to_contain_text("근거가 없습니다")
    check(second, "item")
    second.get_by_role("treeitem").click()
    second.keyboard.press("r")
    expect(second.locator("#span")).to_contain_text('"answer"')
    assert second.url.startswith(item)  # the trace's own page would show the judge's verdict

    first.goto("/queues")
    first.get_by_role("link", name="Settle 1 disagreement").click()
    check(first, "disagreements")
    first.get_by_role("link", name="Settle").click()
    check(first, "settle")
    press(first, "p")
    expect(first.locator("main")).to_contain_text("Nothing to settle")

    first.goto("/experiments/run")
    with first.expect_navigation():
        first.get_by_role("button", name="Grade again").click()
    expect(first.locator("h1")).to_contain_text("run-rescored")
    report = gw.calibrate("latest").scores["contains"]
    assert (report.uncorrected, report.agreement, report.settled) == (0.25, 1, 1)


def test_a_shortcut_types_after_the_text_that_a_box_holds(tab):
    tab.goto(f"/traces/{trial_of(run_agent('run'), TRAVEL_EN).id}")
    tab.keyboard.press("c")
    tab.keyboard.type(" or the CEO")
    expect(tab.locator(".keep textarea")).to_have_value("A founder or the CEO")
