"""The server's half of `memadmin sync`: it has the history, so it decides what happens to each file."""
