"""Examples with several turns: how they are read, played and scored."""
