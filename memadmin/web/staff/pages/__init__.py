"""The Pages screens."""
