"""Erasing an owner, some memories, or a line of a playbook."""
