"""Reads files as people save them, whatever they hold."""
