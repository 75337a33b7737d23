"""Applies the judge to stored facts: finding candidates, detecting conflicts, and resolving them."""
