"""The Upkeep and policy screens."""
