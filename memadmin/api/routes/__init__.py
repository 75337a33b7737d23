"""A module for each group of calls, each with a `router`."""
