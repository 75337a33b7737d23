"""Changing the policy: its effect, its self-check, and applying it to stored memories."""
