"""A module for each storyline, each with `scenes(desk)`."""
