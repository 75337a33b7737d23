"""From a bad run to the memory behind it."""
