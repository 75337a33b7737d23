"""A backup is a zip of every table as JSON Lines, so that either database can restore it."""
