"""The screens with an embedding model loaded, on both databases."""

import pytest
from playwright.sync_api import expect

from memadmin.models import Memory, Passage
from tests.fixtures.embeddings import build_model
from tests.fixtures.memories import remember

pytestmark = pytest.mark.each_database


def test_what_staff_approve_correct_and_erase_is_what_agents_find_by_meaning(
    transactional_db, visit, check_page, api, host, settings, tmp_path
):
    # The judge uses a model only under this name.
    groups = [["dog", "puppy"], ["bicycle", "bike"], ["tea", "drink"]]
    settings.EMBEDDING_MODEL = build_model(tmp_path / "all-MiniLM-L6-v2", groups)
    claim = remember(host, "Has a dog", "email").memory
    page = visit("/", "admin")
    expect(page.get_by_text("their subjects and their meaning")).to_be_attached()
    check_page(page, "overview-with-meaning")

    assert api.recalled("puppy") == []
    page.goto(f"/claims/{claim.pk}/")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert api.recalled("puppy") == ["Has a dog"]

    page.goto(f"/memories/{claim.pk}/")
    page.get_by_role("link", name="Correct").click()
    page.locator("textarea[name=text]").fill("Has a bicycle")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert (api.recalled("puppy"), api.recalled("bike")) == ([], ["Has a bicycle"])

    page.goto("/find/?q=bicycle")
    expect(page.get_by_text("Has a bicycle")).to_be_visible()
    page.goto(f"/memories/{Memory.objects.get(status='active').pk}/erase/")
    page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.get_by_role("heading", name="Receipt")).to_be_visible(timeout=30_000)
    assert (api.recalled("bike"), Passage.objects.count()) == ([], 0)


def test_a_model_that_does_not_load_is_reported_and_words_still_work(screen, api, settings, tmp_path):
    settings.EMBEDDING_MODEL = str(tmp_path)
    api.stored("Has a dog")
    assert "The embedding model did not load" in screen.get("/").text
    assert "Has a dog" in screen.get("/find/", {"q": "dog"}).text
