"""Actors, keys, and the rows that each may reach."""
