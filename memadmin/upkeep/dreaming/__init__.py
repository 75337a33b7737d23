"""A language model proposes changes, which become findings."""
