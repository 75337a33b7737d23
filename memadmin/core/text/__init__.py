"""Text algorithms: diffs, merges and search terms."""
