"""How requests and jobs share the database, so that none of them waits for another's long work."""
