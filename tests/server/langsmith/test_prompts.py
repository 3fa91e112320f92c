"""The unmodified SDK's prompt hub, on the rows that `gw.Prompt` uses."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from langchain_core.prompts.structured import StructuredPrompt
from langchain_core.runnables import RunnableSequence
from langsmith import prompt_cache
from langsmith import utils as errors
from support.provider_server import ProviderServer

import gradewell as gw
from gradewell.workspace.prompts.usage import used_only


@pytest.fixture(autouse=True)
def _own_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADEWELL_PROMPT_CACHE", str(tmp_path / "cache"))
    yield
    prompt_cache.prompt_cache_singleton.clear()
    prompt_cache.prompt_cache_singleton.stop()


def test_a_prompt_through_its_life(client):
    one, two = (PromptTemplate.from_template(f"{word} {{질문}}") for word in ("One", "Two"))
    client.push_prompt("지원", object=one, description="Help", tags=["faq"], commit_tags="prod")
    client.push_prompt("지원", object=two, commit_description="Shorter")
    newer, older = client.list_prompt_commits("지원")
    assert (newer.description, newer.parent_commit_hash) == ("Shorter", older.commit_hash)
    with pytest.raises(errors.LangSmithConflictError, match="Nothing to commit"):
        client.push_prompt("지원", object=two)
    with pytest.raises(errors.LangSmithConflictError, match="newer version"):
        client.push_prompt("지원", object=one, parent_commit_hash=older.commit_hash)

    named = ["지원", "지원:prod", f"지원:{older.commit_hash[:8]}"]
    assert [client.pull_prompt(x).format(질문="?") for x in named] == ["Two ?", "One ?", "One ?"]
    gw.Prompt.load("지원@2").label("prod")
    assert client.pull_prompt("지원:prod").template == one.template  # from the SDK's cache
    pulled = client.pull_prompt("지원:prod", skip_cache=True)
    assert pulled.metadata["lc_hub_commit_hash"] == newer.commit_hash
    run = gw.evaluate(
        lambda q: pulled.invoke({"질문": q}), [{"inputs": {"q": "?"}}], progress=False
    )
    assert used_only(run.record, gw.Prompt.load("지원@2").record)

    assert client.like_prompt("지원") == {"likes": 1}
    [listed] = client.list_prompts(query="HELP").repos
    assert (listed.tags, listed.num_commits, listed.num_likes) == (["faq"], 2, 1)
    client.update_prompt("지원", is_archived=True)
    assert [client.list_prompts(is_archived=each).total for each in (False, True)] == [0, 1]
    client.delete_prompt("지원")
    assert client.get_prompt("지원") is None
    with pytest.raises(errors.LangSmithNotFoundError, match="public hub"):
        client.pull_prompt("someone/rag", dangerously_pull_public_prompt=True)


def test_experiments_know_the_version_that_was_pulled(client, golden):
    first, second = (gw.Prompt.save("faq", f"{n}: {{question}}", labels=n) for n in ("old", "new"))

    def agent(inputs):
        return {"answer": client.pull_prompt("faq:old").invoke(inputs).to_string()}

    theirs = client.evaluate(agent, data="golden", max_concurrency=0)
    client.flush()
    assert used_only(gw.Experiment.load(theirs.experiment_name).record, first.record)
    ours = gw.evaluate(agent, "golden", prompt="faq@2", progress=False)
    assert used_only(ours.record, second.record)
    assert {trial.outputs["answer"][:3] for trial in ours} == {"new"}


def test_both_sides_fill_in_the_same_text(client):
    values = {"q": "{q} 年假", "history": [HumanMessage("Earlier")]}
    text = 'As {"a": {"b": {q}}}, {{q}} or {}'
    assert client.pull_prompt(gw.Prompt.save("text", text).name).format(q=values["q"]) == (
        'As {"a": {"b": {q} 年假}}, {q} or {}'
    )
    gw.Prompt.save("ours", [("system", text), ("placeholder", "{history}"), ("user", "{q}")])
    messages = [
        ("system", '{{"a": {{{q}}}}} {tone}'),
        MessagesPlaceholder("history", optional=True),
    ]
    pushed = {
        "theirs": ChatPromptTemplate([*messages, AIMessage("{q}")]).partial(tone="kind"),
        "mustache": ChatPromptTemplate([("user", "{q}: {{q}}")], template_format="mustache"),
    }
    for name, template in pushed.items():
        client.push_prompt(name, object=template)
    for name in ("ours", *pushed):
        ours = gw.Prompt.load(name).format(**values)
        theirs = client.pull_prompt(name).format_messages(**values)
        texts = [each["content"] if isinstance(each, dict) else each.content for each in ours]
        assert texts == [each.content for each in theirs]

    looping = PromptTemplate.from_template("{{#q}}x{{/q}}", template_format="mustache")
    client.push_prompt("logic", object=looping)
    assert client.pull_prompt("logic").format(q=True) == "x"
    with pytest.raises(gw.BadInput, match="mustache logic"):
        gw.Prompt.load("logic")


def test_a_manifest_is_only_data_and_its_model_outlives_our_edit(client, monkeypatch):
    from langchain_openai import ChatOpenAI

    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-servers-own-key")
    schema = {"title": "Reply", "type": "object", "properties": {}}
    with ProviderServer() as provider:
        model = ChatOpenAI(model="gpt-4o", base_url=provider.url)
        chain = RunnableSequence(StructuredPrompt([("user", "One {q}")], schema), model)
        client.push_prompt("chain", object=chain)
        gw.Prompt.save("chain", [("user", "Two {q}")])
        for reference, text in (("chain:1", "One ?"), ("chain", "Two ?")):
            alone = client.pull_prompt(reference)
            assert (alone.schema_, alone.format_messages(q="?")[0].content) == (schema, text)
            manifest = client.pull_prompt_commit(reference, include_model=True).manifest
            given = manifest["kwargs"]["last"]["kwargs"]
            assert given["openai_api_key"] == {"lc": 1, "type": "secret", "id": ["OPENAI_API_KEY"]}
            assert (given["model_name"], given["openai_api_base"]) == ("gpt-4o", provider.url)
        assert not provider.requests
    with pytest.raises(errors.LangSmithError, match="Manifest type Popen is not supported"):
        client.push_prompt("chain", object={"lc": 1, "id": ["subprocess", "Popen"]})
