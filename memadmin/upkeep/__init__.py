"""Keeps memory from rotting: expiry, findings, dreaming, and changes of policy."""
