"""Playbooks, and the proposals that change them."""
