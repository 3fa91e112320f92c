"""Alerts, from traces in a real store to a webhook on a socket."""

import json
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import gradewell, start_gradewell, write
from support.pages import Reader
from support.production import request, send, thumb, under
from support.server import server  # noqa: F401

import gradewell as gw
from gradewell.analysis.monitoring.alarm import Alarm
from gradewell.analysis.monitoring.silence import is_unusual_silence
from gradewell.records.period import DAY, HOUR, MINUTE
from gradewell.records.span import Usage
from gradewell.workspace.watching import monitors
from gradewell.workspace.watching.watch import Watch
from gradewell.workspace.watching.webhook import Webhook


class Channel(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.server.status == 200:
            self.server.texts.append(body["text"])
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def channel():
    with ThreadingHTTPServer(("127.0.0.1", 0), Channel) as served:
        served.status, served.texts = 200, []
        served.url = f"http://127.0.0.1:{served.server_port}/services/T0/B0/hush"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture(autouse=True)
def no_wait_for_late_spans(monkeypatch):
    monkeypatch.setattr(monitors, "POLL_SECONDS", -1)


def watch(channel=None, silence=None, name="shop", **limits):
    shop = gw.Project.load(name)
    hook = channel and Webhook(channel.url, "https://pages.test/", shop.store, shop.record)
    return Watch(shop.store, shop.record, gw.Gate(**limits).thresholds, silence, hook)


def traffic(number, **parts):
    return send(*(request(**parts) for _ in range(number)))


def events(alerts):
    return [(each.key, each.kind, "off" if each.is_recovery else "on") for each in alerts]


def helpful(outputs):
    if outputs["answer"] == "?":
        return gw.Score(value=False, sure=False)
    return outputs["answer"] == "15일"


def grade():
    gw.Project.load("shop").score([helpful], progress=False)


def switches(alarm, values, limit):
    return [n for n, x in enumerate(values, 1) if alarm.add(x, n, limit, is_share=True)]


def test_a_mean_at_its_limit_is_quiet_and_a_fall_is_caught_soon():
    random = np.random.default_rng(7)
    assert not switches(Alarm(), (random.random(100_000) > 0.9).tolist(), 0.1)
    falls = (random.random((60, 500)) > 0.75).tolist()
    alerts = [switches(Alarm(), each, 0.1) for each in falls]
    assert np.median([each[0] for each in alerts]) <= 150
    assert {len(each) for each in alerts} == {1}


@given(st.lists(st.floats(0, 1), max_size=300), st.floats(0, 1))
def test_an_alarm_switches_only_on_values_from_the_other_side(values, limit):
    alarm = Alarm()
    for value in values + [1.0] * 40 + values:
        if evidence := alarm.add(value, 0, limit, is_share=True):
            assert (evidence.mean > limit * (1 + 1e-9)) == alarm.is_on or limit < 1e-6


def test_an_incident_is_told_once_through_restarts_and_a_dead_webhook(
    any_store, channel, monkeypatch
):
    limits, channel.status = {"min": {"helpful": "90%"}, "max": {"errors": 0.05}}, 503
    traffic(30)
    for _ in range(2):  # neither half is evidence enough
        assert not watch(channel, **limits).check()
        bad = traffic(4, answer="모름")
        grade()
    [alert] = (first := watch(channel, **limits)).check()
    assert (alert.limit, alert.mean, len(alert.trace_ids)) == (0.9, 0, 3)
    assert {*alert.trace_ids} & {each.id for each in bad}
    first.post()
    for answer, expected in (("모름", []), ("15일", [("helpful", "limit", "off")])):
        traffic(90, answer=answer)
        grade()
        assert events(watch(channel, **limits).check()) == expected
    channel.status, later = 200, time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    for _ in range(2):
        watch(channel, **limits).post()
    told, recovered = channel.texts
    assert "shop: helpful has fallen below its minimum of 0.90." in told
    assert f"<https://pages.test/traces/{alert.trace_ids[0]}|Trace 1>" in told
    assert "모름" not in told
    assert "Recovered: helpful is within its limit" in recovered


@pytest.mark.parametrize(
    "limits, bad, expected",
    [
        ({"errors": "5%"}, {"error": "Boom"}, "errors"),
        ({"errors": 0}, {"error": "Boom"}, "errors"),
        ({"latency": 2, "errors": 0}, {"latency": 9}, "latency"),
        ({"latency_p50": 2}, {"latency": 2.1}, "latency_p50"),
    ],
)
def test_a_measure_passes_its_limit_and_recovers(limits, bad, expected):
    traffic(20)
    watching = watch(max=limits)
    assert not watching.check()
    traffic(40, **bad)
    assert events(watching.check()) == [(expected, "limit", "on")]
    traffic(450 if limits == {"errors": 0} else 120)
    assert events(watching.check()) == [(expected, "limit", "off")]


def test_an_unknown_cost_is_no_pass_and_a_late_span_counts_once():
    def call(root, cost):
        return under(root, kind="llm", model="house-model", usage=Usage(9, 9, cost=cost))

    [root] = traffic(1)
    watching = watch(max={"cost": 0.01})
    for _ in range(12):
        send(call(root, 1.0))
        assert not watching.check()
    send(*(call(each, None) for each in traffic(30)))
    assert events(watching.check()) == [("cost", "unknown", "on")]
    send(*(call(each, 0.5) for each in traffic(5)))
    assert events(watching.check()) == [("cost", "limit", "on")]


def test_guesses_decide_nothing_and_an_outage_is_one_incident():
    traffic(30, answer="?")
    grade()
    both = watch(min={"helpful": 0.9}, max={"errors": 0.05})
    assert events(both.check()) == [("helpful", "unknown", "on")]
    traffic(30, error="Boom")
    grade()
    assert events(both.check()) == [("errors", "limit", "on")]
    assert ("helpful", "limit", "on") in events(watch(min={"helpful": 0.8}).check())


def test_two_watches_of_users_feedback_alert_once(any_store):
    roots = traffic(20)
    pair = [watch(min={"thumb": 0.8}) for _ in range(2)]
    assert not any(each.check() for each in pair)
    send(*(thumb(each, False) for each in roots))
    assert events([x for each in pair for x in each.check()]) == [("thumb", "limit", "on")]


def test_a_night_is_no_outage_once_it_is_usual():
    def in_office_hours(start, end):
        return start // DAY % 7 < 5 and 9 * HOUR <= start % DAY < 18 * HOUR

    def is_told(last, now):
        return is_unusual_silence(last, now, 9 * HOUR, in_office_hours)

    friday, monday = 11 * DAY, 14 * DAY
    assert is_told(friday + 14 * HOUR, friday + 14 * HOUR + 3 * MINUTE)
    assert not any(is_told(friday + 18 * HOUR, friday + n * HOUR) for n in range(19, 82))
    assert is_told(friday + 18 * HOUR, monday + 9 * HOUR + 5 * MINUTE)


def test_a_busy_project_falls_silent(monkeypatch):
    send(*(request(age) for age in range(1, 200, 2)))
    watching, later = watch(), time.time() + 3 * MINUTE
    monkeypatch.setattr(time, "time", lambda: later)
    assert events(watching.check() + watch().check()) == [("", "silence", "on")]
    traffic(1)
    assert events(watching.check()) == [("", "silence", "off")]


def test_the_pages_show_an_alert_and_names_stay_text(server, channel):  # noqa: F811
    name = "<!channel> & <b>"
    traffic(9, project=name, error="Boom")
    own = f"/projects/{gw.Project.load(name).id}"
    with Reader(server.url) as reader:
        assert "Nothing watches this project" in reader.get(f"{own}/alerts").text
        (watching := watch(channel, name=name, max={"errors": 0.02})).check()
        assert "errors has risen above its maximum of 2%." in reader.get(own).text
        assert "The webhook has not taken it yet" in reader.get(f"{own}/alerts").text
    watching.post()
    assert "&lt;!channel&gt; &amp; &lt;b&gt;: errors" in channel.texts[0]


def test_the_command(channel, project):
    write("checks.py", "def helpful(outputs): return outputs['answer'] == '15일'")
    traffic(15, answer="모름")
    options = "shop", "-e", "checks.py:helpful", "--webhook", channel.url, "--json"
    assert gradewell("watch", *options, "--min", "helpfull=0.9").refused("Did you mean `helpful`")
    assert gradewell("watch", "shop", "--min", "latency=3").refused("Use --max")
    assert gradewell("watch", "shop", "--webhook", "hush").refused("starts with https://")
    with start_gradewell("watch", *options, "--min", "helpful=0.9") as process:
        while not channel.texts and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate()
    assert process.returncode == 0, err
    assert [each["key"] for each in json.loads(out)["alerts"]] == ["helpful"]
    stored = b"".join(each.read_bytes() for each in project.glob(".gradewell/store.db*"))
    assert "hush" not in out + err and b"hush" not in stored
