"""What each process remembers of its recent owners, so that a call need not read all of their rows."""
