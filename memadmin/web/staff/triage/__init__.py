"""Screens for triage rules and spot checks."""
