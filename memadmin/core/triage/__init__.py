"""Triage: an admin's ordered rules for what happens to a new claim, and what no rule can accept."""
