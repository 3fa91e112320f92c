"""What people do, in Chromium."""

import re
import threading
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.pages import (
    LEAVE_KO,
    LEAVE_ZH,
    MARKUP,
    TRAVEL_EN,
    dataset_path,
    run_agent,
    run_with_markup,
    send_traces,
    trial_of,
)

import gradewell as gw
from gradewell.store.keys import create_key

expect.set_options(timeout=20_000)


def press(tab, key):
    """A key that leads to another page."""
    with tab.expect_navigation():
        tab.keyboard.press(key)


def test_an_image_is_drawn_and_no_other_file_is_loaded_or_run(tab, server):
    dot = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
    script = "data:image/svg+xml;base64,PHN2ZyBvbmxvYWQ9ImFsZXJ0KDEpIi8+"
    urls = dot, f"{server.url}/remote.png", "javascript:alert(1)"
    blocks = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    inputs = {"messages": [{"role": "user", "content": blocks}]}
    data = [{"inputs": inputs, "attachments": {"drawing.svg": script}}]
    [trial] = gw.evaluate(lambda inputs: "A dot", data, progress=False).trials()
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(f"/traces/{trial.id}")
    assert tab.eval_on_selector_all(".files img", "all => all.map(x => x.naturalWidth)") == [1, 1]
    expect(tab.get_by_role("link", name="drawing.svg")).to_have_attribute(
        "download", "drawing.svg.txt"
    )
    assert not tab.locator("[href^=javascript]").count() and urls[1] not in asked


def test_a_failing_trace_is_two_clicks_from_the_first_page(tab):
    run_agent("first", wrong=[TRAVEL_EN], crashes=[LEAVE_KO])
    tab.goto("/")
    tab.get_by_role("link", name="first").click()
    tab.locator("#diagnosis summary").click()
    expect(tab.locator("#diagnosis")).to_contain_text("2 of 4 trials failed")
    tab.locator("a.open").first.click()
    expect(tab.locator("#side-panel")).to_contain_text("The figure is absent.")
    press(tab, "Enter")

    expect(tab.locator("h1")).to_contain_text(f"failed {TRAVEL_EN}")
    expect(tab.locator(".judgement")).to_contain_text("The figure is absent.")
    press(tab, "j")
    expect(tab.locator(".exchange")).to_contain_text("the index is down")
    press(tab, "j")
    expect(tab.locator(".call")).to_contain_text("The handbook's page on leave.")
    tab.get_by_role("treeitem", name="look_up").click()
    expect(tab.locator("#span")).to_contain_text("topic")


def test_a_list_is_worked_from_the_keyboard_and_its_address_can_be_sent(open_tab, server):
    experiment, tab = run_agent("first"), open_tab()
    # With a user in the address, as in the links that the SDK prints.
    tab.goto(f"{server.url.replace('//', '//gradewell@')}/experiments/{experiment.id}")
    tab.keyboard.press("/")
    tab.keyboard.type("年假")
    press(tab, "Enter")
    colleague = open_tab(java_script_enabled=False)
    colleague.goto(tab.url)
    expect(colleague.locator(".trials tbody tr")).to_have_count(1)
    expect(colleague.locator(".trials mark")).to_have_text("年假")

    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    expect(tab.locator("#side-panel")).to_contain_text(LEAVE_ZH)
    press(tab, "Enter")
    expect(tab.locator("h1")).to_contain_text(LEAVE_ZH)
    tab.get_by_role("treeitem").last.click()
    expect(tab.locator("#span")).to_contain_text("Result")


def test_ticked_experiments_are_compared(tab):
    run_agent("old", wrong=[LEAVE_KO], metadata={"prompt": "Answer briefly."})
    run_agent("new", wrong=[TRAVEL_EN], metadata={"prompt": "Answer very briefly."})
    tab.goto("/")
    for name in ("new", "old"):
        tab.get_by_label(f"Compare {name}").check()
    tab.get_by_role("button", name="Compare").click()

    expect(tab.locator("main")).to_contain_text("new against old")
    expect(tab.locator(".tile.delta")).to_contain_text("undecided")
    expect(tab.locator(".settings ins")).to_have_text("very")
    broken, fixed = tab.locator("[data-row]").all()
    expect(broken).to_be_in_viewport(ratio=1)
    expect(broken).to_contain_text(re.compile(f"broken.*{TRAVEL_EN[:-1]}", re.S))
    expect(broken.locator("del")).to_have_text("A founder")
    expect(fixed).to_contain_text(LEAVE_KO)

    broken.locator("a.open").click()
    panel = tab.locator("#side-panel")
    expect(panel.locator(".path")).to_contain_text(["look_up", "no tool call"])
    tab.keyboard.press("j")
    expect(panel).to_contain_text("fixed in correct")
    panel.get_by_role("link", name="this step in the trace").last.click()
    expect(tab.locator(".turn:target")).to_contain_text("look_up")


def test_a_running_experiment_updates_by_itself(tab):
    go_on, waiting = threading.Event(), threading.Event()

    def agent(inputs):
        if inputs["n"] == 1:
            waiting.set()
            go_on.wait(60)
        return f"answer {inputs['n']}"

    options = {"data": [{"inputs": {"n": n}} for n in (0, 1)], "name": "live", "progress": False}
    run = threading.Thread(target=gw.evaluate, args=[agent], kwargs=options)
    run.start()
    try:
        assert waiting.wait(60)
        tab.goto("/experiments/live")
        expect(tab.locator("h1")).to_contain_text("running")
        tab.get_by_role("searchbox").fill("half typed")
    finally:
        go_on.set()
        run.join()
    expect(tab.locator(".trials")).to_contain_text("answer 1")
    expect(tab.locator("h1")).not_to_contain_text("running")
    expect(tab.get_by_role("searchbox")).to_have_value("half typed")


def test_a_random_queue_is_blind_and_keeps_two_peoples_labels(open_tab):
    experiment, first = run_agent("first", wrong=[TRAVEL_EN]), open_tab()
    first.goto("/experiments/first")
    first.locator("summary", has_text="Review").click()
    first.get_by_role("button", name="Draw a random queue").click()
    expect(first.locator("h1")).to_have_text("Item 1 of 4")
    item = first.url
    assert not re.search("It agrees|figure is absent|badge (pass|fail)", first.content())

    first.keyboard.press("n")
    first.keyboard.type("pf 근거 없음")
    first.reload()
    first.keyboard.press("f")  # asks who is labelling
    first.keyboard.type("one")
    first.keyboard.press("Enter")
    press(first, "f")
    expect(first.locator(".revealed")).to_contain_text(
        re.compile("You said.*fail.*judge said", re.S)
    )
    press(first, "b")
    expect(first.get_by_role("button", name="Fail")).to_have_attribute("aria-pressed", "true")
    expect(first.get_by_role("textbox", name="Note")).to_have_value("pf 근거 없음")

    second = open_tab()
    second.goto(item)
    assert "근거 없음" not in second.content()
    second.get_by_label("Your name").fill("two")
    second.keyboard.press("Escape")
    for _ in range(3):
        press(second, "p")
    expect(second.locator(".notice")).to_contain_text("Other people have the remaining items open")
    second.get_by_role("link", name="Calibration").click()
    expect(second.locator("main")).to_contain_text("corrected score")
    labels = [(x.author, x.value, x.drawn) for _, x in experiment.results().labels]
    assert sorted(labels) == [("one", 0, "random")] + [("two", 1, "random")] * 3


def test_a_reference_is_corrected_and_added_to_a_dataset_by_keys(tab):
    tab.goto(f"/traces/{trial_of(run_agent('first'), LEAVE_KO).id}")
    reply = tab.locator(".notice")
    for version, answer in ((2, "16일"), (3, "17일")):
        tab.keyboard.press("c")
        tab.keyboard.press("Control+a")
        tab.keyboard.type(answer)
        press(tab, "Control+Enter")
        expect(reply).to_contain_text(f"version {version}: 1 example changed")
    tab.keyboard.press("d")
    tab.keyboard.type("hard cases")
    press(tab, "Enter")
    expect(reply).to_contain_text("1 example added")

    for name in ("golden", "hard cases"):
        assert gw.Dataset.load(name).find(LEAVE_KO).outputs == {"answer": "17일"}


def test_a_file_is_previewed_uploaded_and_edited(tab):
    Path("규정.csv").write_bytes(
        "질문,정답,부서\n연차는?,15일,인사\n병가는?,5일,총무\n".encode("cp949")
    )
    tab.goto("/datasets")
    tab.get_by_role("link", name="Upload a file").click()
    tab.locator("[type=file]").set_input_files("규정.csv")
    expect(tab.locator("[data-title=Reference]").first).to_have_text("정답 15일")
    for column in ("질문", "부서"):
        tab.get_by_label(column).select_option("input")
        expect(tab.get_by_label(column).locator("option").first).to_have_text("automatic")
    expect(tab.locator("[data-title=Input]").first).to_contain_text("부서 인사")
    assert not gw.Dataset.all()
    tab.get_by_role("button", name="Save 2 examples as 규정").click()

    tab.get_by_role("link", name="Edit example 2").click()
    tab.get_by_role("textbox", name="정답").fill("\n6일\n유급")
    tab.get_by_role("button", name="Save as a new version").click()
    expect(tab.locator(".notice")).to_contain_text("version 2")
    assert [(x.inputs["부서"], x.outputs) for x in gw.Dataset.load("규정")] == [
        ("인사", {"정답": "15일"}),
        ("총무", {"정답": "\n6일\n유급"}),
    ]
    tab.get_by_role("link", name="Edit example 2").click()
    tab.get_by_role("button", name="Save as a new version").click()
    expect(tab.locator(".notice")).to_contain_text("Nothing changed")


def test_generated_examples_are_accepted_or_rejected(tab):
    written = [{"inputs": {"q": q}, "metadata": {"status": "model-written"}} for q in "abc"]
    gw.Dataset.save(written, name="drafts")
    tab.goto(dataset_path("drafts"))
    tab.get_by_role("link", name="To review").click()
    for choice, left in (("Accept", 2), ("Reject", 1)):
        tab.get_by_role("button", name=choice, exact=True).first.click()
        expect(tab.locator("tbody tr")).to_have_count(left)
    kept = {each.inputs["q"]: each.metadata["status"] for each in gw.Dataset.load("drafts")}
    assert kept == {"a": "accepted", "c": "model-written"}


def test_with_keys_on_a_link_leads_through_the_sign_in(tab, server):
    trial = trial_of(experiment := run_agent("first"), LEAVE_KO)
    secret = create_key(server.store, "reviewer", can_write=True)
    tab.goto(f"/traces/{trial.id}")
    for key in ("wrong", secret):
        tab.get_by_label("Your key").fill(key)
        press(tab, "Enter")
        expect(tab.get_by_role("alert")).to_have_count(int(key != secret))
    press(tab, "p")
    assert [label.author for _, label in experiment.results().labels] == ["reviewer"]
    tab.get_by_role("button", name="Sign out").click()
    tab.goto("/")
    expect(tab.locator("h1")).to_have_text("Sign in")


def test_users_text_stays_text_and_fits_a_narrow_window(open_tab):
    old, new = run_with_markup("old"), run_with_markup("new")
    new.export("report.html")
    Path("cell.html").write_text(new._repr_html_() + gw.compare(old, new)._repr_html_(), "utf-8")
    tab, asked = open_tab(viewport={"width": 360, "height": 700}), []
    tab.on("request", lambda request: asked.append(request.url))
    for address in (
        *("/", f"/experiments/{new.id}", f"/traces/{trial_of(new, MARKUP).id}"),
        *(f"/compare?e={old.id}&e={new.id}&show=all", dataset_path(MARKUP)),
        *(dataset_path(MARKUP) + tail for tail in ("/examples/1", "/experiments", "/history")),
        *(Path(name).resolve().as_uri() for name in ("report.html", "cell.html")),
    ):
        tab.goto(address)
        expect(tab.locator("[data-load][aria-busy=true]")).to_have_count(0)
        assert "<script>document.title" in tab.locator("body").inner_text(), address
        assert tab.locator("body script, main img, .notebook img").count() == 0, address
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
    assert not [url for url in asked if "pixel" in url]


def test_pages_pass_the_accessibility_check_in_light_and_dark(tab, reader, server):
    old, new = run_agent("old"), run_agent("new", wrong=[TRAVEL_EN], crashes=[LEAVE_KO])
    new.export("report.html")
    item = reader.post(f"/experiments/{new.id}/draw", data={"size": 1}).url.path
    reader.post(item, data={"verdict": "fail", "name": "one"}).raise_for_status()
    axe, faults = Axe(), []
    in_both = (f"/experiments/{new.id}", item, f"/compare?e={old.id}&e={new.id}")
    for address in (
        *in_both,
        *("/", f"/traces/{trial_of(new, LEAVE_ZH).id}", f"/experiments/{new.id}/calibration"),
        *(dataset_path() + tail for tail in ("", "/experiments", "/examples/1")),
        *(send_traces(server.store)[0], "/datasets/new", Path("report.html").resolve().as_uri()),
    ):
        tab.goto(address)
        for scheme in ("light", "dark")[: 1 + (address in in_both)]:
            tab.emulate_media(color_scheme=scheme)
            options = {"resultTypes": ["violations"], "preload": 0}
            found = axe.run(tab, options=options).response["violations"]
            faults += [(address, scheme, x["id"], x["nodes"][0]["html"]) for x in found]
        tab.emulate_media(color_scheme="light")
    assert not faults
