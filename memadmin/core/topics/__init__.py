"""What a text is about, by its words and their shape. docs/reference/triage.md has the measured accuracy."""

from memadmin.core.topics.categories import HIGH_STAKES, Category
from memadmin.core.topics.classify import (
    categories_of,
    is_about_dealings,
    page_has_stakes,
    stakes_of,
    stakes_of_tag,
)
from memadmin.core.topics.familiar import is_familiar

__all__ = [
    "HIGH_STAKES",
    "Category",
    "categories_of",
    "is_about_dealings",
    "is_familiar",
    "page_has_stakes",
    "stakes_of",
    "stakes_of_tag",
]
