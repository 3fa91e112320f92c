"""Runs know their prompts from their model calls, and a comparison shows what changed."""

import json
import random
import re
import time
import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradewell as gw
from gradewell.analysis.prompts.changes import changes_between
from gradewell.analysis.prompts.finding import find_prompts
from gradewell.analysis.prompts.requests import Requests, SentText
from gradewell.cli.app import run_command
from gradewell.workspace.prompts.observed import seen_prompts

QUESTIONS = [
    "Where is my parcel?",
    "환불은 언제 되나요?",
    "可以换货吗",
    "hi",
    "Why was I billed twice?",
    "Is it in stock?",
]
DATA = [{"inputs": {"question": each}} for each in QUESTIONS]
WORDS = re.findall(
    r"\S+|\n", "the order ships in two days 배송은 이틀 걸립니다 退货 需要 发票 refund .\n"
)


@gw.trace(kind="llm")
def model(messages, tools=None):
    return {"role": "assistant", "content": f"Reply {uuid.uuid4()}"}


def ask(system, user, **more):
    return model([("system", system), ("user", user)][not system :], **more)["content"]


def noise(draw=random):
    return " ".join(draw.choices(WORDS, k=draw.randint(5, 30)))


def run(target, data=DATA, **options):
    def fine(outputs) -> bool:
        return True

    return gw.evaluate(target, data, [fine], progress=False, max_concurrency=1, **options)


def texts(experiment):
    return [each.text for each in seen_prompts(experiment, experiment.results()).prompts]


def changes(before, after):
    """Each change's kind, and its lines that differ."""
    return [
        (each["kind"], [line for line in each["diff"].splitlines() if line[0] in "+-"])
        for each in gw.compare(before, after).as_dict()["changed_prompts"]
    ]


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


def test_values_are_told_from_the_prompt():
    def agent(rule):
        def answer(question):
            today = datetime.now(UTC).date()
            system = f"You help Acme's customers. Today is {today}.\n{rule}\nContext: {noise()}"
            return ask(system, f"Ticket {uuid.uuid4()}\nQuestion: {question}\n한국어로 답하세요.")

        return answer

    first, same, other = run(agent("Be brief.")), run(agent("Be brief.")), run(agent("Cite."))
    assert texts(first) == [
        "You help Acme's customers. Today is {…}.\nBe brief.\nContext: {…}",
        "Ticket {…}\nQuestion: {…}\n한국어로 답하세요.",
    ]
    assert changes(first, same) == []
    assert changes(first, other) == [("system", ["-Be brief.", "+Cite."])]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%A, %B %d, %Y", "%Y년 %m월 %d일", "%Y年%m月%d日 %H:%M"]
)
def test_another_day_is_no_change(form):
    def sent(moment, policy="2020-01-05"):
        text = f"Today: {time.strftime(form, time.gmtime(moment))}. The policy is of {policy}."
        trial = Requests(moment, {SentText("system", "", (), text): None}, seen={"system"})
        return find_prompts([trial] * 3)

    now, policy_day = 1_800_000_000, 1_578_200_000
    assert changes_between(sent(now), sent(now + 40 * 86_400)) == []
    assert changes_between(sent(policy_day), sent(now)) == []
    assert len(changes_between(sent(now), sent(now, "2021-01-05"))) == 1


@given(st.randoms(use_true_random=True), st.integers(4, 8))
def test_values_alone_are_never_a_change(draw, examples):
    def sent():
        made = (
            f"Use this:\n{noise(draw)}\n\nUser {draw.random()} asks: {noise(draw)}"
            for _ in "x" * examples
        )
        trials = [{SentText("system", "", (), text): None} for text in made]
        return find_prompts([Requests(0, each, seen={"system"}) for each in trials])

    assert changes_between(sent(), sent()) == []


@pytest.mark.parametrize("opening", ["", "You are one of several agents. Hand over when done.\n"])
def test_each_agent_has_its_own_prompt(opening):
    def agents(tone):
        def answer(question):
            plan = ask(f"{opening}Sort the request into billing or shipping.", question)
            return ask(f"{opening}Write to the customer. Be {tone}.", f"The plan: {plan}")

        return answer

    before, after = run(agents("warm")), run(agents("formal"))
    assert len(texts(before)) == 3
    lines = ["-Write to the customer. Be warm.", "+Write to the customer. Be formal."]
    assert changes(before, after) == [("system", lines)]


def test_routed_agents_may_share_their_opening():
    def agent(rule):
        def answer(question):
            billing = f"You settle invoices, and explain each of their lines. {rule}"
            own = billing if question.isascii() else "You trace parcels with the carrier."
            return ask(f"You work for Acme.\n{own}\nBe kind.", question)

        return answer

    [(_, lines)] = changes(run(agent("Cite.")), run(agent("Apologise.")))
    assert [line.split()[-1] for line in lines] == ["Cite.", "Apologise."]


@pytest.mark.parametrize("form", ["Be kind.\nContext:\n{}", "<docs>{}</docs> Be kind."])
def test_other_documents_are_no_change_of_the_prompt(form):
    documents = [
        "Parcels arrive within two working days.",
        "환불은 구매 후 7일 안에 신청할 수 있습니다.",
    ]
    documents += ["Invoices are sent by e-mail each month", "Gift cards never lose their value"]

    def agent(found):
        return lambda question: ask(form.format(found[question.isascii()]), question)

    assert changes(run(agent(documents[:2])), run(agent(documents[2:]))) == []


def test_routed_agents_and_instructions_in_the_user_message():
    def agent(limit):
        def answer(question):
            if question.isascii():
                return ask("", f"Answer in {limit} words. {question}")
            return ask("", f"请用一句话回答：{question}")

        return answer

    lines = ["-Answer in 9 words. {…}", "+Answer in 50 words. {…}"]
    assert changes(run(agent(9)), run(agent(50))) == [("user", lines)]


@pytest.mark.parametrize("client", ["openai", "langchain"])
def test_tool_descriptions_are_compared(provider, client):
    def agent(description):
        tool = {"name": "search", "description": description, "parameters": {"type": "object"}}
        tools = [{"type": "function", "function": tool}]
        if client == "langchain":
            from langchain_openai import ChatOpenAI

            chat = ChatOpenAI(model="gpt-4o").bind_tools(tools)
            return lambda question: chat.invoke(question).content
        from openai import OpenAI

        create = OpenAI().chat.completions.create
        return lambda question: (
            create(model="gpt-4o", messages=[{"role": "user", "content": question}], tools=tools).id
        )

    before, after = (run(agent(each), DATA[:2]) for each in ("Search.", "Search the FAQ."))
    assert changes(before, after) == [("tool", ["-Search.", "+Search the FAQ."])]


def test_a_prompt_that_only_a_broken_example_met_is_compared():
    def agent(rule):
        def answer(question):
            is_rare = question == "77"
            ask(f"Escalate. {rule}" if is_rare else "You greet our customers.", question)
            return not is_rare or rule == "Be calm."

        return answer

    def right(outputs) -> bool:
        return outputs["output"]

    data = gw.Dataset.save([{"inputs": {"question": str(n)}} for n in range(100)], name="many")
    runs = [gw.evaluate(agent(x), data, [right], progress=False) for x in ("Be calm.", "Shout.")]
    assert changes(*runs) == [("system", ["-Escalate. Be calm.", "+Escalate. Shout."])]
    runs[0].export("old.jsonl")
    assert changes("old.jsonl", runs[1]) == []


def test_unseen_calls_say_nothing_but_stored_versions_still_do():
    seen, unseen = run(lambda question: ask("Be brief.", question)), run(lambda question: "")
    assert (changes(seen, unseen), changes(unseen, seen)) == ([], [])
    assert gw.compare(seen, unseen).as_dict()["prompt_examples"] == 0

    for rule in ("Be brief.", "Cite."):
        gw.Prompt.save("support", f'Reply as {{"a": 1}} to {{question}}\n{rule}')

    def filled(question):
        return gw.Prompt.load("support").format(question=question)

    for target in (filled, lambda question: ask("", filled(question))):
        before, after = (run(target, prompt=f"support@{n}") for n in (1, 2))
        assert changes(before, after) == [("stored", ["-Be brief.", "+Cite."])]


def test_every_report_has_the_prompts(capsys):
    def printed(*arguments):
        capsys.readouterr()
        assert run_command(arguments) == 0
        return capsys.readouterr().out

    run(lambda question: ask("Be brief.\n```\n@all \x1b[2J", question), name="a")
    run(lambda question: ask("Cite.\n```\n@all", question), name="b").export("b.gradewell")
    assert re.search(r"system prompt +Be brief\.", printed("show", "a"))
    [prompt] = json.loads(printed("show", "b", "--json"))["prompts"]["seen"]
    assert prompt == {"kind": "system", "name": "", "text": "Cite.\n```\n@all", "examples": 6}
    terminal = printed("compare", "a", "b.gradewell")
    assert "The system prompt changed\n-Be brief.\n+Cite." in terminal
    assert "\x1b" not in terminal
    markdown = printed("compare", "a", "b", "--markdown")
    assert "````diff\n-Be brief.\n+Cite.\n ```\n-@all \\x1b[2J\n+@all\n````" in markdown
