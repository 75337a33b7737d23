"""The Overview's figures: whether the team keeps up, who settles claims, and what makes the work."""

from memadmin.review.overview.figures import trend

__all__ = ["trend"]
