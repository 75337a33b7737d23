"""The URL patterns of every door, a module for each area."""
