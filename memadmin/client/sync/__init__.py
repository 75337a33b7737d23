"""Keeps a local memory folder and a server in step."""
