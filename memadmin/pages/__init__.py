"""Pages: the file commands, drafts, editing by staff, and the index against its budget."""
