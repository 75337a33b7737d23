"""What a text is about, by word lists. docs/reference/triage.md has their measured accuracy."""

from memadmin.core.topics.categories import HIGH_STAKES, Category
from memadmin.core.topics.classify import categories_of, is_about_dealings, page_has_stakes, stakes_of

__all__ = ["HIGH_STAKES", "Category", "categories_of", "is_about_dealings", "page_has_stakes", "stakes_of"]
