"""Small experiments to look at, and a reader of pages that needs no browser."""

import re
import time
from html import unescape
from html.parser import HTMLParser

import httpx2 as httpx

import gradewell as gw
from gradewell.records.annotation import Annotation
from gradewell.records.ids import new_id
from gradewell.records.span import Span, Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.store.database import open_store
from gradewell.store.datasets.catalog import all_datasets
from gradewell.store.traces.projects import find_project
from gradewell.workspace.projects.ingest import ingest

GOLDEN = {
    "연차는 며칠인가요?": ("15일", "leave"),
    "员工的年假有几天？": ("十五天", "leave"),
    "Who approves travel?": ("A founder", "travel"),
    "출장비를 언제 받나요?": ("다음 달", "travel"),
}
LEAVE_KO, LEAVE_ZH, TRAVEL_EN, TRAVEL_KO = GOLDEN
MARKUP = '"></textarea><script>document.title="ran"</script><img src="/pixel"> ![](/pixel) {{7*7}}'


@gw.trace(kind="tool")
def look_up(topic):
    return f"The handbook's page on {topic}."


def run_agent(name, wrong=(), crashes=(), **options):
    def agent(inputs):
        question = inputs["question"]
        if question in crashes:
            raise RuntimeError("the index is down")
        if question in wrong:
            return {"answer": "The handbook says nothing"}
        look_up(GOLDEN[question][1])
        return {"answer": f"The handbook says {GOLDEN[question][0]}"}

    def correct(outputs, reference_outputs):
        found = reference_outputs["answer"] in outputs["answer"]
        return gw.Score(value=found, comment="It agrees." if found else "The figure is absent.")

    if not all_datasets(open_store(), "golden"):
        examples = [
            {"inputs": {"question": q}, "outputs": {"answer": a}, "metadata": {"topic": topic}}
            for q, (a, topic) in GOLDEN.items()
        ]
        gw.Dataset.save(examples, name="golden")
    options.setdefault("evaluators", [correct])
    return gw.evaluate(agent, data="golden", name=name, progress=False, **options)


def run_with_markup(name="markup"):
    """Markup in every place where a user's text can stand."""

    @gw.trace(kind="tool", name=MARKUP)
    def tool(argument):
        return MARKUP

    def agent(inputs):
        print(MARKUP)
        if inputs[MARKUP] == "fail":
            raise ValueError(MARKUP)
        return {"answer": tool(MARKUP)}

    def judged(outputs):
        ruling = dict.fromkeys(("criterion", "reasoning", "quotation"), MARKUP) | {"met": False}
        return gw.Score(MARKUP, False, MARKUP, details={"criteria": [ruling]})

    examples = [
        {"inputs": {MARKUP: text}, "outputs": {"a": MARKUP}, "metadata": {MARKUP: MARKUP[n % 2 :]}}
        for n, text in enumerate((MARKUP, "fail", "W" * 3000, "가나다" * 900))
    ]
    data = gw.Dataset.save(examples, name=MARKUP, description=MARKUP)
    described = {"description": MARKUP, "metadata": {name: MARKUP}, "progress": False}
    return gw.evaluate(agent, data=data, evaluators=[judged], name=name + MARKUP, **described)


def send_traces(store):
    """Four traces of a project, newest first: liked, disliked, failed and slow."""
    now, pieces, ids = time.time(), [], [new_id() for _ in GOLDEN]
    for number, (root, question) in enumerate(zip(ids, GOLDEN, strict=True)):
        start = now - 600 - 7200 * number
        end, answer = start + 1 + number, {"answer": GOLDEN[question][0]}
        spans = [
            Span(root, root, None, "agent", "chain", start, end, {"question": question}, answer),
            Span(new_id(), root, root, "chat", "llm", start, end, usage=Usage(90, 10, cost=0.25)),
        ]
        spans[0].error = "TimeoutError: no reply" if number == 2 else None
        pieces += [SpanUpdate.of_span(span, "support") for span in spans]
    thumbs = [Annotation(ids[n], n == 0, "thumbs", id=new_id(), sender="code") for n in (0, 1)]
    ingest(store, pieces, thumbs)
    return f"/projects/{find_project(store, 'support').id}", ids


def dataset_path(name="golden"):
    return f"/datasets/{all_datasets(open_store(), name)[0].id}"


def trial_of(experiment, question):
    return next(each for each in experiment if question in each.inputs.values())


class Reader(httpx.Client):
    def __init__(self, url, **headers):
        headers = {"accept": "text/html", **headers}
        super().__init__(base_url=url, headers=headers, follow_redirects=True, trust_env=False)

    def text(self, path, **parameters):
        return words_of(self.get(path, params=parameters or None).raise_for_status().text)

    def questions(self, path, **parameters):
        """Of the rows of a list, in order."""
        html = self.get(path, params=parameters or None).raise_for_status().text
        return list(map(words_of, re.findall(r'<td data-title="Input">(.*?)</td>', html, re.S)))

    def links(self, path):
        found = re.findall(r'(?:href|data-load)="(/[^"#]*)', self.get(path).raise_for_status().text)
        return list(map(unescape, found))

    def crawl(self):
        """Load one link of each shape that the first page leads to, and return the shapes."""
        waiting, shapes = ["/"], set()
        while waiting:
            for link in self.links(waiting.pop()):
                shape = re.sub(r"[0-9a-f]{32}|=[^&]*|&.*", "", link)
                waiting += [link] * (shape not in shapes)
                shapes.add(shape)
        return shapes


def words_of(html):
    parts = []
    parser = HTMLParser()
    parser.handle_data = parts.append
    parser.feed(html)
    parser.close()
    return " ".join("".join(parts).split())
