"""Applies the policy's triage rules to claims, and takes acceptances back."""
