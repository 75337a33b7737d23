"""Editing a memory, and reading its history."""
