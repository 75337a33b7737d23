"""The parts of `core.screening`: undoing disguises, finding commands, and judging what they ask."""
