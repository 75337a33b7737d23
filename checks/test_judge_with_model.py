"""Writes in the mode `auto`, with the real embedding model."""

import pytest

from memadmin.recall.embeddings import DEFAULT_MODEL, why_unavailable
from tests.fixtures.api import Api
from tests.fixtures.memories import statuses


@pytest.mark.parametrize(
    ("old", "new", "active"),
    [
        ("Does not want marketing emails", "Has asked not to be sent promotional email", ["old"]),
        ("Enjoys hiking on weekends", "Likes to spend weekends out on hiking trails", ["old"]),
        ("Lives in Leeds", "Lives in Bristol", ["new"]),
        ("Phone is 111", "Phone is 222", ["new"]),
        ("Likes Thai food", "Is fond of Italian cuisine", ["old", "new"]),
        ("Allergic to peanuts", "Has a walnut allergy", ["old", "new"]),
        ("Uses Redis", "Redis is running out of memory", ["old", "new"]),
    ],
)
def test_what_stays_active(db, settings, old, new, active):
    settings.EMBEDDING_MODEL = DEFAULT_MODEL
    assert not why_unavailable()
    api, texts = Api(), {"old": old, "new": new}
    for text in texts.values():
        api.stored(text, mode="auto")
    assert [text for text, status in statuses() if status == "active"] == [texts[age] for age in active]
