import time
from dataclasses import asdict

import pytest

from gradewell.analysis.measures import measure
from gradewell.models.prices import cost_of, prepare_prices
from gradewell.records.errors import BadInput
from gradewell.records.span import Span, Usage
from gradewell.wire.usage import read_usage, response_info


def test_cached_tokens_are_part_of_the_input_at_their_own_price():
    usage = Usage(100_000, 10_000, cached_tokens=60_000, reasoning_tokens=4_000)

    expected = (40_000 * 2.5 + 60_000 * 1.25 + 10_000 * 10) / 1e6
    assert cost_of("gpt-4o-2024-08-06", "openai", usage) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "provider", "same_as"),
    [
        ("models/gemini-2.5-flash", "google_genai", "gemini-2.5-flash"),
        ("openai:gpt-4o", None, "gpt-4o"),
        ("anthropic/claude-opus-4-6", "litellm", "claude-opus-4-6"),
        ("deepseek-chat", "openai", "deepseek-chat"),
    ],
)
def test_names_as_frameworks_write_them(model, provider, same_as):
    assert cost_of(model, provider, Usage(100, 20)) == cost_of(same_as, None, Usage(100, 20)) > 0


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        (None, "openai"),
        ("our-own", "openai"),
        ("deepseek-r1:7b", "openai"),
        ("deepseek-r1", "ollama"),
    ],
)
def test_unknown_and_local_models_have_no_price(model, provider):
    assert cost_of(model, provider, Usage(100, 20)) is None


def test_counts_that_contradict_each_other_have_no_price():
    assert cost_of("gpt-4o", "openai", Usage(10, 0, cached_tokens=50)) is None


def test_every_listed_model_costs_what_the_list_says():
    from genai_prices import Usage as Counts
    from genai_prices.data_snapshot import get_snapshot

    checked = 0
    for seller in get_snapshot().providers:
        for model in seller.models if seller.id in ("openai", "anthropic", "google") else ():
            for tokens in (5_000, 200_000, 200_001, 900_000):
                if (cost := cost_of(model.id, seller.id, Usage(tokens, 70, 300, 20))) is None:
                    continue
                priced = get_snapshot().find_provider_model(model.id, None, seller.id, None)[1]
                counts = Counts(
                    input_tokens=tokens,
                    output_tokens=70,
                    cache_read_tokens=300,
                    cache_write_tokens=20,
                )
                assert cost == pytest.approx(float(priced.calc_price(counts, seller).total_price))
                checked += 1
    assert checked > 200


def chat(tier=None, model="gpt-5-mini", **usage):
    counts = {"prompt_tokens": 100_000, "completion_tokens": 10_000} | usage
    return {"model": model, "service_tier": tier, "usage": counts}


def claude(**usage):
    return {
        "model": "claude-sonnet-4-5",
        "usage": {"input_tokens": 0, "output_tokens": 100} | usage,
    }


def responses(*items):
    counts = {"input_tokens": 100_000, "output_tokens": 10_000}
    return {"model": "gpt-5-mini", "usage": counts, "output": list(items)}


def gemini(model="gemini-2.5-flash", queries=(), **usage):
    return {
        "modelVersion": model,
        "candidates": [{"groundingMetadata": {"webSearchQueries": list(queries)}}],
        "usageMetadata": {"promptTokenCount": 100_000, "candidatesTokenCount": 0} | usage,
    }


def cost(response, request=None, server=None, provider="openai"):
    info = response_info(response)
    span = Span("b", "a", "a", "model", "llm", time.time(), inputs=request, outputs=response)
    span.usage, span.model, span.provider = info.usage, info.model, provider
    span.metadata = {"server": server}
    return measure([Span("a", "a", None, "agent", "chain", 0.0), span]).cost


SEARCH = {"type": "web_search_call", "action": {"type": "search"}}
LIFETIMES = {"ephemeral_5m_input_tokens": 40_000, "ephemeral_1h_input_tokens": 60_000}


@pytest.mark.parametrize(
    ("response", "dollars"),
    [
        (chat("default"), 0.045),
        (chat("flex"), 0.0225),
        (chat("priority"), 0.081),
        (chat("scale"), None),
        (chat("flex", "gpt-4o"), None),
        (claude(service_tier="standard", inference_geo="not_available"), 0.0015),
        (claude(service_tier="batch"), 0.00075),
        (claude(service_tier="priority"), None),
        (claude(inference_geo="us"), None),
        (claude(cache_creation_input_tokens=100_000), 0.3765),
        (claude(cache_creation_input_tokens=100_000, cache_creation=LIFETIMES), 0.5115),
        (claude(server_tool_use={"web_search_requests": 3, "web_fetch_requests": 2}), 0.0315),
        (claude(iterations=[{"type": "compaction"}, {"type": "message"}]), None),
        (responses(SEARCH, SEARCH, {**SEARCH, "action": {"type": "open_page"}}), 0.065),
        (responses({"type": "file_search_call"}, {"type": "mcp_call"}), 0.0475),
        (responses({"type": "code_interpreter_call"}), None),
        (responses({"type": "image_generation_call"}), None),
        (gemini(queries=["a", "b"], trafficType="ON_DEMAND"), 0.065),
        (gemini(trafficType="PROVISIONED_THROUGHPUT"), None),
        (chat(cost=0.001, is_byok=True, cost_details={"upstream_inference_cost": 0.02}), 0.021),
        ({"model": "gpt-5-mini", "choices": []}, None),
    ],
)
def test_a_response_costs_what_its_vendor_bills_or_is_unknown(response, dollars):
    assert cost(response) == (dollars and pytest.approx(dollars))


def test_the_tier_that_served_a_call_outranks_the_one_asked_for():
    assert cost(chat("default"), {"service_tier": "priority"}) == pytest.approx(0.045)
    assert cost(chat(), {"service_tier": "flex"}) == pytest.approx(0.0225)


@pytest.mark.parametrize(
    "spelling",
    [
        {"cachedInputTokens": 600},
        {"num_cached_tokens": 600},
        {"cached_prompt_text_tokens": 600},
        {"prompt_cache_hit_tokens": 600, "prompt_cache_miss_tokens": 900},
        {"prompt_tokens_details": {"cache_read_input_tokens": 600}},
        {"inputTokenDetails": {"noCacheTokens": 900, "cacheReadTokens": 600}},
        {"input_token_details": {"flex_cache_read": 600, "flex": 900}},
        {"cached_tokens": 600, "cache_read_input_token_cost": 700},
    ],
)
def test_every_spelling_of_cached_tokens(spelling):
    usage = read_usage({"prompt_tokens": 1500, "completion_tokens": 5} | spelling)
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (1500, 600, 0)


def test_a_usage_that_was_written_out_reads_back():
    usage = response_info(claude(cache_creation=LIFETIMES, speed="fast", input_tokens=10**5)).usage
    assert (usage.tier, usage.units) == ("fast", {"cache_write_1h_tokens": 60_000})
    assert read_usage(asdict(usage)) == usage


def test_open_weights_have_a_price_only_on_a_vendors_server():
    for model in ("gpt-oss-20b", "openai/gpt-oss-20b", "mistral-7b", "deepseek-r1", "kimi-k2"):
        for server in (None, "http://127.0.0.1:8000/v1/chat/completions", "llm.example.com"):
            assert cost(chat(model=model), server=server) is None
    groq = cost(chat(model="openai/gpt-oss-20b"), provider="groq")
    assert cost(chat(model="openai/gpt-oss-20b"), server="api.groq.com") == groq > 0
    assert cost(chat(), server="https://gateway.example.com/v1") == pytest.approx(0.045)


@pytest.fixture
def write_prices(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "gradewell-prices.toml").write_text(text)
        prepare_prices()

    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    yield write
    write("")


def test_the_first_own_price_that_covers_a_call_wins(write_prices):
    write_prices(
        """price = [
        {model = "*", server = "localhost:8000", input = 0, output = 0},
        {model = "gpt-5-mini", tier = "flex", input = 0.5, output = 1},
        {model = "gpt-5-mini", input = 1, output = 2, cache_read = 0.1, web_search = 0.5},
        {model = "fast", input = 10, output = 0},
        ]"""
    )
    assert cost(chat(model="qwen"), server="http://localhost:8000/v1") == 0
    assert cost({"model": "qwen"}, server="http://localhost:8000/v1") == 0
    assert cost(chat(model="qwen"), server="http://localhost:80001/v1") is None
    assert cost(chat("flex")) == pytest.approx(0.06)
    assert cost(chat(None, "gpt-5-mini-2025-08-07", cost=9)) == pytest.approx(0.12)
    assert cost(chat(cached_tokens=50_000)) == pytest.approx(0.075)
    assert cost(responses(SEARCH)) == pytest.approx(0.62)
    assert cost(responses({"type": "file_search_call"})) is None
    assert cost(chat(model="qwen"), {"model": "fast"}) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[[price]", "Can't read the prices"),
        ("[qwen]\ninput = 1", r"\[\[price\]\]"),
        ('[[price]]\nmodel = "a"\ninput = 1', "needs `output`"),
        ('[[price]]\nmodel = "a"\ninput = 1\nouput = 1', "`output`"),
        ('[[price]]\nmodel = "a"\ninput = -1\noutput = 1', "0 or more"),
    ],
)
def test_wrong_prices_are_refused_and_leave_costs_unknown(write_prices, text, problem):
    with pytest.raises(BadInput, match=problem):
        write_prices(text)
    assert cost(chat()) is None
