"""A memory's screen, and the tables of memories."""
