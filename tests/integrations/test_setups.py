"""The table of set-ups: one agent, written each way, gives one transcript and the same numbers."""

import pytest
from support.agents import CLAUDE, GEMINI, GPT, SETUPS, weather_script
from support.examples import run

CITIES = ["Seoul", "서울", "北京"]
PRICES = {GPT: (0.15, 0.075, 0.60), CLAUDE: (1.00, 0.10, 5.00), GEMINI: (0.30, 0.03, 2.50)}
"""Dollars for a million tokens: input, cached input and output."""


@pytest.mark.parametrize("name", SETUPS)
def test_the_same_agent_gives_the_same_transcript_and_numbers(provider, name):
    provider.script, setup, transcripts = weather_script, SETUPS[name], {}

    def keep(inputs, transcript):
        transcripts[inputs["question"]] = transcript
        return True

    data = [{"inputs": {"question": f"What is the weather in {city}?"}} for city in CITIES]
    trials = run(setup.make(), data, [keep]).trials()

    for city, trial in zip(CITIES, trials, strict=True):
        assert trial.error is None
        transcript, measures = transcripts[trial.inputs["question"]], trial.measures
        assert [(message.role, message.text) for message in transcript.messages] == [
            ("user", f"What is the weather in {city}?"),
            ("assistant", ""),
            ("tool", f"sunny in {city}"),
            ("assistant", f"It is sunny in {city}."),
        ]
        assert [(c.name, c.arguments, c.ran, c.result, c.error) for c in transcript.tool_calls] == [
            ("get_weather", {"city": city}, True, f"sunny in {city}", None)
        ]
        assert transcript.context == [f"sunny in {city}"]
        assert transcript.observed
        assert (measures.model_calls, measures.tool_calls, measures.tool_errors) == (2, 1, 0)
        tokens = measures.input_tokens, measures.cached_tokens, measures.output_tokens
        assert (tokens, measures.unpriced_calls) == ((250, 40, 30), 0)
        fresh, cached, output = PRICES[setup.model]
        assert measures.cost == pytest.approx((210 * fresh + 40 * cached + 30 * output) / 1e6)
        assert (measures.first_token is not None) == setup.streams
    assert [request.status for request in provider.requests] == [200] * 2 * len(CITIES)
