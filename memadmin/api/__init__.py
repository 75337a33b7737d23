"""The HTTP API for agents and host applications."""
