"""What an installation does not use stays out of its tabs, and appears with its first use."""

import pytest

from tests.fixtures.memories import remember


@pytest.fixture
def owner(client, host, admin_staff):
    client.force_login(admin_staff)
    return remember(host, "Prefers email").memory.owner


def test_the_pages_tab_comes_with_anyones_first_page_or_draft(client, host, owner):
    tab = f'href="/owners/{owner.pk}/pages/"'
    assert tab not in client.get(f"/owners/{owner.pk}/").text
    assert tab in client.get(f"/owners/{owner.pk}/pages/").text
    remember(host, "Tea", "web", owner="bo", path="/memories/a.md", run="r")
    assert tab in client.get(f"/owners/{owner.pk}/").text


def test_tasks_are_mentioned_once_there_is_a_working_note(client, host, owner):
    assert "By task" not in client.get(f"/budgets/{owner.pk}/").text
    remember(host, "Half done", kind="working", task="refund", run="r")
    assert "By task" in client.get(f"/budgets/{owner.pk}/").text


def test_dreaming_has_tabs_once_it_has_a_model(client, owner, request):
    assert "From dreaming" not in client.get("/upkeep/").text
    assert "Dreaming is off" in client.get("/upkeep/?view=dreams").text
    request.getfixturevalue("model")
    assert "From dreaming" in client.get("/upkeep/").text
