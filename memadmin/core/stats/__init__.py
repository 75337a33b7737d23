"""Confidence intervals for rates, and for the difference between two."""
