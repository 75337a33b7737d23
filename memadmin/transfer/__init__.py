"""Brings memories in from files, and writes them out."""
