"""Reading: search and the index."""
