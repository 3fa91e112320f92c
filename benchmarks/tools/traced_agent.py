"""Runs the agent loop under one tracer: `SCRIPT TRACER RUNS text|image SINK_URL`.

For each line on standard input it makes a few runs, then RUNS more than that. It answers with the
CPU time of all threads for each further run, with every span exported or stored.
"""

import asyncio
import gc
import os
import sys
import time
from itertools import islice
from pathlib import Path

sys.path[:0] = str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "src")
from agent_loop import ROUNDS, examples, graph  # noqa: E402

TRACER, RUNS, HAS_IMAGE, SINK = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "image", sys.argv[4]
FEW = 4
CONCURRENCY = 4


def timed(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def directly(cases, flush):
    async def run_all():
        waiting = iter(cases)

        async def run_some():
            for case in waiting:
                await graph.ainvoke(case["inputs"])

        await asyncio.gather(*(run_some() for _ in range(CONCURRENCY)))

    return timed(lambda: (asyncio.run(run_all()), flush()))


def untraced():
    return lambda cases: directly(cases, lambda: None)


def langsmith():
    os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_ENDPOINT=SINK, LANGSMITH_API_KEY="none")
    from langchain_core.tracers.langchain import wait_for_all_tracers

    return lambda cases: directly(cases, wait_for_all_tracers)


def openinference():
    from openinference.instrumentation import TraceConfig
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    exporter = OTLPSpanExporter(f"{SINK}/v1/traces")
    provider.add_span_processor(BatchSpanProcessor(exporter, 10**6, max_export_batch_size=64))
    keeps_images = TraceConfig(base64_image_max_length=10**7)
    LangChainInstrumentor().instrument(tracer_provider=provider, config=keeps_images)
    return lambda cases: directly(cases, provider.force_flush)


def braintrust():
    os.environ.update(BRAINTRUST_API_URL=SINK, BRAINTRUST_APP_URL=SINK, BRAINTRUST_API_KEY="none")
    from braintrust import flush
    from braintrust.integrations.langchain import setup_langchain

    setup_langchain(project_name="benchmark")
    return lambda cases: directly(cases, flush)


def gradewell():
    import gradewell as gw

    def searched(transcript):
        return len(transcript.tool_calls) == ROUNDS == len(transcript.context)

    def run(cases):
        dataset = gw.Dataset.save(cases, name=f"cases-{time.time_ns()}")

        def evaluate():
            experiment = gw.evaluate(graph, dataset, [searched], max_concurrency=CONCURRENCY)
            assert experiment.summary().scores["searched"].passed == len(cases)

        return timed(evaluate)

    return run


answers, sys.stdout = sys.stdout, sys.stderr
cpu_of, cases = globals()[TRACER](), examples(10**9, HAS_IMAGE)
# gradewell collects garbage less often during a run. All get that, so that it is no advantage.
gc.set_threshold(100_000)
cpu_of(list(islice(cases, FEW)))
for _ in sys.stdin:
    few, many = (cpu_of(list(islice(cases, count))) for count in (FEW, FEW + RUNS))
    print((many - few) / RUNS, file=answers, flush=True)
