"""The CPU time that `@gw.trace` costs: python benchmarks/tracing.py"""

import contextvars
import time
from collections.abc import Callable

from gradewell import trace
from gradewell.analysis.measures import measure
from gradewell.integrations.instrument import instrumented
from gradewell.records.span import Span
from gradewell.tracing.recording import Recording
from gradewell.wire.transcript import transcript_of

ROOT = Span("root", "root", None, "target", "chain", 0.0, 1.0, outputs={"answer": "15 days"})


def microseconds(work: Callable[[], object], times: int = 1) -> float:
    """The best of five rounds."""
    rounds = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(times):
            work()
        rounds.append(time.process_time() - start)
    return min(rounds) / times * 1e6


def recorded(work: Callable[[], object]) -> list[Span]:
    recording, context = Recording("root", "root"), contextvars.copy_context()
    context.run(recording.activate)
    context.run(work)
    recording.close(time.time())
    return recording.spans


@trace(kind="tool")
def search(query: str) -> str:
    return query


def report(name: str, cost: float) -> None:
    print(f"{cost:10.2f} µs  {name}")


def report_calls(count: int) -> None:
    def calls() -> list[Span]:
        return recorded(lambda: [search(f"leave {n}") for n in range(count)])

    spans = [ROOT, *calls()]
    report(f"a traced call, of {count}", microseconds(calls) / count)
    report("  its share of measures", microseconds(lambda: measure(spans)) / count)
    report("  of the transcript", microseconds(lambda: transcript_of({}, {}, spans)) / count)


def main() -> None:
    report("a traced call outside a trial", microseconds(lambda: search("leave"), 100_000))
    with instrumented():
        report("recording a trial with no span", microseconds(lambda: recorded(int), 20_000))
        report("measuring it", microseconds(lambda: measure([ROOT]), 20_000))
        for count in (200, 5000):
            report_calls(count)
        for text in ("plain words " * 8500, "the key token " * 7300, "연차는 15일입니다. " * 8500):
            cost = microseconds(lambda text=text: recorded(lambda: search(text)))
            report(f"a call that takes and returns 100,000 characters of {text[:14]!r}", cost)


if __name__ == "__main__":
    main()
