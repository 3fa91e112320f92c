"""Follows each page of the manual in a project like the one that it speaks of."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import production
from support.authoring import author, write_documents
from support.commands import write
from support.provider_server import approve

import gradewell as gw
from gradewell.api.starters import write_starter
from gradewell.cli.app import build_app, run_command

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ONLY_PARSED = re.compile(
    r".* (embedded,)?local\b|serve|watch|.*--labels|.*--follow|dataset accept \S+( 3f9a1c2e)?$"
)
"""They never end, wait for a person, download a model, or name an example of the reader's."""

PROJECTS_MODULES = ("agent", "checks", "handbook_agent", "email_assistant", "support_agent")

AGENT = """
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState, StateGraph

def answer(inputs):
    return {"answer": "15 days"}

def reply(state):
    return {"messages": [AIMessage("15 days")]}

graph = StateGraph(MessagesState).add_node(reply).set_entry_point("reply").compile()
"""
SEARCHING_AGENT = """
import gradewell as gw

@gw.trace(kind="retriever")
def search(question):
    return [{"page_content": "15 days", "metadata": {"source": "leave.md"}}]

def graph(question):
    return {"answer": search(question)[0]["page_content"]}
"""
PROMPTED_AGENT = """
import gradewell as gw

def answer(question):
    return gw.Prompt.load("support@production").format(question=question)
"""
TAKEN_AS_GIVEN = """
import pytest
import gradewell as gw
from agent import answer as agent

CASES = NEED_A_REPLY = []
rate_tone = count_words = lambda outputs: 1
for_each = lambda *_: pytest.mark.skip
"""


@pytest.fixture
def reader(provider, project, monkeypatch):
    provider.script = script
    monkeypatch.setenv("OPENAI_MODEL", "scripted")
    monkeypatch.setenv("MODEL_PROVIDER", "openai")
    monkeypatch.setenv("GRADEWELL_JUDGE", "openai:judge")
    monkeypatch.setattr(sys, "path", [str(project), *sys.path])
    write("agent.py", AGENT)
    write("checks.py", "is_polite = is_short = lambda outputs: True")
    rows = [f"Question {n}?,{15 + n % 2} days,doc{n % 3}.md" for n in range(24)]
    for name in ("golden.csv", "big.csv"):
        write(name, "\n".join(["question,answer,source", *rows]))
    write("cases.csv", "question,expected_tool_calls\nHello?,[]")
    write("answers.csv", "question,output,reference,verdict\nA?,15,15,O\nB?,15,16,X")
    lists = "email_inputs", "expected_tool_calls", "triage_outputs_list"
    write("cases.py", "\n".join(f"{name} = ['{name}_a', '{name}_b']" for name in lists))
    yield
    for name in list(sys.modules):
        if name.partition(".")[0] in PROJECTS_MODULES:
            del sys.modules[name]


def script(asked):
    fields = asked.schema["properties"] if asked.schema else {}
    return author(asked) if {"question", "answered"} & set(fields) else approve(asked)


def prepare(page):
    """What a page expects to be there already."""
    match page:
        case "calibration":
            gw.evaluate("agent.py:answer", "golden.csv", ["correctness"], name="my-run")
        case "ci" | "judges" | "pages" | "diagnosing" | "pytest":
            for name in ("baseline", "candidate")[page == "pytest" :]:
                ran = gw.evaluate("agent.py:graph", "golden.csv", ["correctness"], name=name)
            ran.export("baseline.jsonl")
            test = "import pytest\n@pytest.mark.gradewell\ndef test_it(): assert True"
            write("test_it.py", test)
        case "datasets":
            gw.Dataset.save("golden.csv").export("golden.xlsx")
        case "generating":
            write_documents()
            write("agent.py", AGENT + SEARCHING_AGENT)
        case "prompts":
            write("prompt.txt", "Hello. Answer {question}")
            write("shorter.txt", "Answer {question}")
            write("agent.py", PROMPTED_AGENT)
            rows = [f"Question {n}?,15 days" for n in range(40)]
            write("golden.csv", "\n".join(["question,answer", *rows]))
        case "threads":
            production.send(*(production.request(age, thread_id="chat-1") for age in (9000, 8000)))
        case "improving":
            Path("golden.csv").unlink()
            write_starter("handbook", Path.cwd())
        case "production" | "finding" | "langsmith":
            gw.Dataset.save("golden.csv", name="golden")
            production.send(production.request(), production.request(error="Boom"))


def follow(line, monkeypatch):
    words = shlex.split(line, comments=True)
    while words and "=" in words[0]:
        monkeypatch.setenv(*words.pop(0).split("=", 1))
    match words:
        case ["cd", folder]:
            monkeypatch.chdir(folder)
            sys.path.insert(0, str(Path.cwd()))
        case ["cp", source, destination]:
            shutil.copy(source, destination)
        case ["pytest", *options]:
            ran = subprocess.run([sys.executable, "-m", "pytest", *options], capture_output=True)
            assert b"95% interval" in ran.stdout, ran
        case ["claude", "mcp", "add", _, "--", _, *arguments]:
            build_app(arguments).parse_args(arguments, exit_on_error=False)
        case ["gradewell", *arguments] if ONLY_PARSED.match(" ".join(arguments)):
            build_app(arguments).parse_args(arguments, exit_on_error=False)
        case ["gradewell", *arguments]:
            assert run_command(arguments) == 0, line
        case _:
            assert not words or words[0] in ("make", "pip", "export"), line


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, reader, monkeypatch, request):
    if page.stem == "langsmith":
        request.getfixturevalue("client")  # points the SDK at the test's server
    prepare(page.stem)
    names = {}
    exec(TAKEN_AS_GIVEN, names)
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                follow(line, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
