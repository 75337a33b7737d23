"""The configured language model: its settings, its providers and the daily token cap."""
