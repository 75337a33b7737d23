"""The review queue, and deciding claims."""
