"""Statistics as pure functions of results: summaries, comparisons, gates and diagnoses."""
