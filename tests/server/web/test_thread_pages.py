"""The pages of threads, and feedback from an app's own page in a real browser."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import UUID

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.production import request, send, thumb, under
from support.server import http_client

import gradewell as gw

MARKUP = "<img src=x onerror=alert(1)>/채팅 #1?"


def send_thread(thread_id, count):
    roots = [
        request(999 - n, thread_id=thread_id, question=f"Ask {n}.", answer=f"Reply {n}.")
        for n in range(1, count + 1)
    ]
    return send(*roots)


def test_a_trace_leads_to_its_own_thread_at_its_turn(reader):
    roots, _ = send_thread("chat-1", 22), send_thread("chat-10", 30)
    step = under(roots[20], kind="tool", name="refund", inputs={"order": 7}, outputs={"ok": 1})
    send(step, thumb(step, False, comment="틀렸어요"), alone := request())
    own = f"/projects/{gw.Project.load('shop').id}"

    assert f"/traces/{roots[20].id}/thread" in reader.links(f"/traces/{roots[20].id}")
    assert reader.get(f"/traces/{step.id}/thread").url.fragment == "turn-21"
    text = reader.text(f"/traces/{step.id}/thread")
    places = [text.index(x) for x in ("Ask 21.", "refund", "Reply 21.", "틀렸어요", "Reply 22.")]
    assert places == sorted(places)
    assert "Reply 20." not in text
    assert "Reply 23." not in text
    for query in ({"q": "chat-1"}, {"show": "failed"}, {"q": "refund", "sort": "turns"}):
        assert (listed := reader.text(f"{own}/threads", **query)).count("chat-1") == 1, listed
        assert "chat-10" not in listed
    for missing in (f"/traces/{alone.id}/thread", f"{own}/thread?id=chat"):
        assert reader.get(missing).status_code == 404
    assert reader.get(f"{own}/threads?sort=size").status_code == 400


class App(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><link rel=icon href=data:,><title>Shop</title>")

    def log_message(self, *_):
        pass


def test_a_user_rates_an_answer_and_the_thread_becomes_an_example(tab, server):
    roots = send_thread(MARKUP, 3)
    asked = {"run_id": str(UUID(roots[1].id)), "feedback_key": "stars"}
    asked["feedback_config"] = {"type": "continuous", "min": 1, "max": 5}
    with http_client(server.url) as api:
        url = api.post("/api/v1/feedback/tokens", json=asked).json()["url"]

    with HTTPServer(("127.0.0.1", 0), App) as app:
        threading.Thread(target=app.serve_forever, args=(0.01,), daemon=True).start()
        tab.goto(f"http://localhost:{app.server_port}/")
        statuses = tab.evaluate(
            """async (url) => {
                const headers = { "content-type": "application/json" };
                const post = (x) =>
                    fetch(url, { method: "POST", headers, body: JSON.stringify(x) });
                const replies = [await fetch(url + "?score=5"), await post({ score: 9 })];
                replies.push(await post({ score: 1, comment: "<b>느려요</b>" }));
                return replies.map((each) => each.status);
            }""",
            url,
        )
        tab.goto(f"/projects/{gw.Project.load('shop').id}/threads?show=disliked")
        app.shutdown()
    assert statuses == [200, 400, 200]

    tab.get_by_text("Ask 1.").click()
    expect(tab.locator("#side-panel #turn-2")).to_contain_text("<b>느려요</b>")
    tab.locator("#side-panel [data-whole]").click()
    expect(tab.locator("h1")).to_contain_text(f"failed {MARKUP}")
    expect(tab.locator("#turn-2 .badge.fail b")).to_contain_text("1")
    assert Axe().run(tab).response["violations"] == []
    tab.get_by_label("Dataset").fill("talks")
    tab.get_by_label("Up to").select_option(label="Turn 2: Ask 2.")
    tab.get_by_label("The right last answer").fill("Five days.")
    tab.get_by_role("button", name="Add").click()
    expect(tab.locator(".notice")).to_contain_text("talks")
    [example] = gw.Dataset.load("talks")
    assert example.inputs == {"turns": ["Ask 1.", "Ask 2."]}
    assert example.outputs == {"answer": "Five days."}
