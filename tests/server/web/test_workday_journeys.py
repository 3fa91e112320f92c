"""What changes under an open page, in Chromium: a running trace, ticked rows, a sign-out."""

import time

from playwright.sync_api import expect
from support.pages import dataset_path

import gradewell as gw
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate
from gradewell.store.keys import create_key
from gradewell.workspace.projects.ingest import ingest

expect.set_options(timeout=20_000)


def test_a_running_trace_grows_and_keeps_the_readers_place(server, tab):
    now, (root, step, call, late) = time.time(), (new_id() for _ in range(4))

    def send(*spans):
        ingest(server.store, [SpanUpdate.of_span(each, "live") for each in spans])

    send(
        Span(step, root, root, "plan", "chain", now, now + 2),
        Span(call, root, step, "look_up", "tool", now, now + 1),
    )
    tab.goto(f"/traces/{step}")
    tab.keyboard.press("ArrowLeft")
    tab.get_by_role("textbox", name="Note").fill("느립니다")
    send(
        Span(late, root, root, "refund", "tool", now + 2, now + 3, error="no such order"),
        Span(root, root, None, "agent", "chain", now, now + 4, {"q": "Refund?"}, {"a": "No."}),
    )
    expect(tab.locator("[role=treeitem]:visible > bdi")).to_have_text(["agent", "plan", "refund"])
    expect(tab.locator("h1")).to_contain_text("Refund?")
    expect(tab.get_by_role("textbox", name="Note")).to_have_value("느립니다")
    tab.get_by_role("link", name="1 error").click()
    expect(tab.locator("#span")).to_contain_text("no such order")
    tab.get_by_label("Your name").fill("김")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Fail").click()
    expect(tab.locator("#scores")).to_contain_text("느립니다")
    expect(tab.locator("#scores")).not_to_contain_text("on a step")


def test_a_tick_follows_an_accepted_row_and_drafts_end_with_a_sign_out(server, tab):
    examples = [{"inputs": {"q": q}, "metadata": {"status": "model-written"}} for q in "abc"]
    gw.Dataset.save(examples, name="drafted")
    path = dataset_path("drafted")
    key = create_key(server.store, "team", can_write=True)
    tab.goto(f"/sign-in?next={path}")
    tab.locator("[name=key]").fill(key)
    tab.keyboard.press("Enter")
    for number in (1, 2):
        tab.get_by_label(f"Select example {number}").check()
    tab.get_by_role("button", name="Accept", exact=True).first.click()
    expect(tab.locator(".notice")).to_contain_text("version 2")
    expect(tab.get_by_label("Select example 1")).to_be_checked()
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Remove selected").click()
    expect(tab.locator(".notice")).to_contain_text("2 examples removed")

    tab.get_by_role("link", name="Edit example 1").click()
    tab.get_by_role("textbox", name="q", exact=True).fill("비밀")
    for answer, is_kept in (("dismiss", True), ("accept", False)):
        tab.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.locator("[name=key]")).to_have_count(int(not is_kept))
        assert ("비밀" in tab.evaluate("JSON.stringify(localStorage)")) == is_kept
