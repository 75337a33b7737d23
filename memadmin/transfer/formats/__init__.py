"""A reader for each format. Each turns a file into records, and touches no database."""
