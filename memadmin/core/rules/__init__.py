"""The text of playbooks and procedures, and edits to it."""
