"""The Claims screen: a table for bulk work, and a focus view."""
