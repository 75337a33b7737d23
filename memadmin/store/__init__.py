"""Writes memories, their statuses and their search terms, inside one owner's transaction."""
