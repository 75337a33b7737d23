"""Runs a team's own tasks with and without memory."""
