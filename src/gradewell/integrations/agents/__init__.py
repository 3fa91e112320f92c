"""The `Agent` objects of agent frameworks, as targets. The model-call hook traces them."""
