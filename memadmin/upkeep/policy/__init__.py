"""Changing the policy: its effect, its self-check, and bringing owners in line."""
