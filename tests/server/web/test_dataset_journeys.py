"""Two people work on one dataset, in Chromium."""

from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.pages import dataset_path

import gradewell as gw

expect.set_options(timeout=20_000)

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(".drop-zone").dispatchEvent(drop);
}"""


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def answers():
    return [each.outputs["answer"] for each in gw.Dataset.load("규정")]


def test_no_typed_text_is_lost_and_no_newer_edit_is_overwritten(open_tab):
    mine, theirs = open_tab(), open_tab()
    mine.on("dialog", lambda dialog: dialog.accept())
    table = "question,answer\n" + "".join(f"q{n},a{n}\n" for n in range(55))
    mine.goto("/datasets/new")
    mine.evaluate(DROP, ["rules.csv", table])
    expect(mine.locator("#save")).to_have_text("Save 55 examples as rules")
    mine.get_by_label("Dataset's name").first.fill("규정")
    mine.locator("#save").click()
    expect(mine.locator("h1")).to_have_text("규정")

    theirs.goto(dataset_path("규정"))
    for tab, text in ((mine, "내 답"), (theirs, "their answer")):
        tab.get_by_role("link", name="Edit example 1", exact=True).click()
        tab.get_by_role("textbox", name="answer").fill(text)
    box = mine.get_by_role("textbox", name="answer")
    mine.reload()
    expect(box).to_have_value("내 답")
    press(theirs, "Save as a new version")
    expect(theirs.locator(".notice")).to_contain_text("version 2")

    mine.route("**/examples/*", lambda route: route.fulfill(status=404, body=""), times=1)
    press(mine, "Save as a new version")
    expect(mine.locator(".editor .reply")).to_contain_text("404")
    press(mine, "Save as a new version")
    expect(mine.locator(".refusal ins")).to_have_text("their answer")
    expect(box).to_have_value("내 답")
    assert answers()[0] == "their answer"
    assert not Axe().run(mine).violations_count

    mine.goto("/datasets")
    mine.get_by_text("Unsaved text").click()
    mine.locator(".unsaved-item a").click()
    expect(box).to_have_value("내 답")
    press(mine, "Save as a new version")
    press(mine, "Do it anyway")
    expect(mine.locator(".notice")).to_contain_text("version 3")
    expect(mine.locator(".unsaved, .restored")).to_have_count(0)

    mine.goto(dataset_path("규정"))
    mine.get_by_label("Select example 2", exact=True).check()
    mine.get_by_role("link", name="Next page").click()
    mine.get_by_label("Select example 55").check()
    mine.get_by_text("Export", exact=True).click()
    with mine.expect_download() as download:
        press(mine, "CSV")
    assert Path(download.value.path()).read_text("utf-8-sig").split()[1:] == ["q1,a1", "q54,a54"]
    press(mine, "Remove selected")
    expect(mine.locator(".notice")).to_contain_text("2 examples removed")
    expect(mine.locator("[data-selected]")).to_be_empty()
    assert (answers()[:2], len(answers())) == (["내 답", "a2"], 53)
