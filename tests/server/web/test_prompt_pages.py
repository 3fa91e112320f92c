"""The pages of prompts."""

import re

import pytest
from langsmith import Client, trace, tracing_context
from opentelemetry.sdk.trace import TracerProvider
from support import production
from support.pages import MARKUP, Reader

import gradewell as gw
from gradewell.store.keys import create_key

DATA = [{"inputs": {"q": "연차는 며칠인가요?"}}]


def agent(q):
    return gw.Prompt.load("고객 지원").format(q=q)


def test_a_version_has_its_diff_experiments_and_production_scores(reader):
    def polite(outputs) -> bool:
        return "Please" in outputs["output"]

    assert "No prompts yet" in reader.text("/prompts")
    old = gw.Prompt.save("고객 지원", "Answer {q}", labels="production", author="min")
    gw.evaluate(agent, DATA, [polite], name="first", progress=False)
    new = gw.Prompt.save("고객 지원", f"Please answer {{q}}\n{MARKUP}", note=MARKUP)
    gw.evaluate(agent, DATA, [polite], name="second", progress=False)
    pulled = {"lc_hub_repo": new.name, "lc_hub_commit_hash": new.record.hash}
    roots = [production.request(metadata=each) for each in (old.metadata, new.metadata, pulled)]
    production.send(*roots, *map(production.thumb, roots, (False, True, True)))

    assert "production → 1" in reader.text("/prompts")
    page = reader.text("/prompts/고객 지원")
    assert "Answer {q}" in page
    assert "secondpolite 1.00" in page
    assert "firstpolite 0.00" in page
    assert "second" in reader.text(f"/prompts/고객 지원/{new.record.hash[:8]}")
    scores = reader.text("/prompts/고객 지원/2/production")
    assert re.search(r"지원@2 \S+ \S+ 20 1.00", scores)  # 2 traces, 0 errors
    assert re.search(r"지원@1 \S+ \S+ 10 0.00", scores)
    compared = reader.get("/compare/prompts?e=first&e=second").text
    assert "The prompt changed from 고객 지원@1 to 고객 지원@2" in compared
    assert "<script>document" not in compared + reader.get("/prompts/고객 지원").text
    assert "고객 지원@2No request to a model was seen" in reader.text("/experiments/second/prompts")


def test_edits_never_overwrite_and_need_a_key_that_writes(reader, server):
    def post(path, **form):
        return reader.post(path, data=form).status_code

    reader.cookies.set("gradewell_name", "kim")
    assert post("/prompts", name_of_prompt="faq", content="One\r\n{q}") == 200
    assert post("/prompts", name_of_prompt="faq", content="Other") == 409
    chat = {"role": ["system", "user"], "content": ["Two", "{q}"], "latest": "1"}
    assert post("/prompts/faq/1/save", **chat) == 200
    assert post("/prompts/faq/1/save", content="Late", latest="1") == 409
    assert post("/prompts/faq/1/label", label="production") == 200
    assert gw.Prompt.load("faq@production").text == "One\n{q}"
    assert gw.Prompt.load("faq").messages[0] == {"role": "system", "content": "Two"}
    assert "Version 1 No gate kim" in reader.text("/prompts/faq")

    key = create_key(server.store, "guest", can_write=False)
    with Reader(server.url, **{"x-api-key": key}) as guest:
        assert "Edit as a new version" not in guest.text("/prompts/faq")
        assert guest.post("/prompts/faq/2/label", data={"label": "production"}).status_code == 403


@pytest.mark.parametrize("names", [["a"], ["a", "b", "a"]])
def test_an_app_names_its_prompts_in_the_open_spans(names, server):
    prompts = [gw.Prompt.save(name, "Text") for name in names]
    client = Client(server.url, api_key="unused", auto_batch_tracing=False)
    opened = TracerProvider().get_tracer("app").start_as_current_span("request")
    with tracing_context(enabled="local"), trace("request", client=client) as run, opened as span:
        for prompt in prompts:
            prompt.format()
    assert run.metadata["gradewell_prompt"] == (["a@1", "b@1"] if names[1:] else "a@1")
    assert span.attributes["gradewell_prompt"] == (("a@1", "b@1") if names[1:] else "a@1")
