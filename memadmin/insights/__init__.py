"""Whether memory helps: figures by agent and week, and outcomes around a change of rules."""
