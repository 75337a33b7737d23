from django.test import Client
from django.urls import reverse

from memadmin.models import Memory
from memadmin.review.memories.edit import retract_memory
from tests.fixtures.audiences import believed, put_page, row_of
from tests.fixtures.portal import hidden_fields
from tests.fixtures.screens import press


def test_a_reviewer_changes_the_readers_and_undoes_it(screen, sales, chat):
    url = reverse("memory_readers", args=[sales.stored("Wants 15% off")["id"]])
    chosen = hidden_fields(screen.get(url)) | {"audience": ["sales"], "internal": "on"}
    page = screen.post(url, chosen, follow=True)
    assert [words in page.text for words in ("Only sales", "Audience changed from all agents")] == [
        True,
        True,
    ]
    assert (believed(chat), Memory.objects.get().internal) == ([], True)
    press(screen, page, "Undo")
    assert (believed(chat), Memory.objects.get().internal) == (["Wants 15% off"], False)


def test_a_version_that_came_meanwhile_is_shown_first_and_then_narrowed_too(screen, sales, chat):
    url = reverse("memory_readers", args=[sales.stored("Wants 15% off", subject="floor")["id"]])
    shown = hidden_fields(screen.get(url))
    sales.stored("Wants 10% off", subject="floor")
    refused = screen.post(url, shown | {"audience": ["sales"]})
    assert (refused.status_code, believed(chat)) == (409, ["Wants 10% off"])
    screen.post(url, hidden_fields(refused) | {"audience": ["sales"]})
    assert believed(chat) == []


def test_a_misspelt_name_is_pointed_out_and_kept(screen, sales, chat):
    url = reverse("memory_readers", args=[sales.stored("Wants 15% off", audience=["Sales"])["id"]])
    page = screen.get(url)
    assert page.text.count("No such agent") == 1
    screen.post(url, hidden_fields(page) | {"audience": ["Sales"], "internal": "on"})
    assert (Memory.objects.get().internal, believed(sales), believed(chat)) == (True, [], [])


def test_an_edit_of_a_page_that_was_deleted_meanwhile_keeps_its_readers(screen, sales, admin):
    page = row_of(put_page(sales, "deal.md", "15%", audience=["sales"], internal=True).json()["memory"])
    url = reverse("page_edit", args=[page.pk])
    typed = hidden_fields(screen.get(url)) | {"path": page.path, "text": "12%"}
    retract_memory(admin, page.pk)
    screen.post(screen.post(url, typed).context["action"], typed)
    new = Memory.objects.get(status="active")
    assert (new.text, new.audience, new.internal) == ("12%", ["sales"], True)


def test_a_memory_is_added_with_its_readers(screen, sales):
    owner = row_of(sales.stored("Likes tea")).owner
    typed = {"text": "Is rude", "kind": "semantic", "audience": ["sales"], "internal": "on"}
    screen.post(reverse("memory_add", args=[owner.pk]), typed)
    assert Memory.objects.filter(text="Is rude", internal=True).get().audience == ["sales"]


def test_a_clash_is_explained_to_the_reviewer(screen, sales, chat):
    sales.stored("Wants 15% off", subject="floor", audience=["sales"])
    claim = row_of(chat.stored("Wants 5% off", subject="floor"))
    for url in (reverse("claim", args=[claim.pk]), reverse("card", args=[claim.owner_id])):
        page = screen.get(url).text
        assert ("Only sales" in page, "ther readers" in page) == (True, True)


def test_the_budget_screen_shows_each_agents_index(screen, sales, chat):
    url = reverse("budget", args=[row_of(sales.stored("Likes tea")).owner_id])
    assert "Whose index" not in screen.get(url).text
    sales.stored("Wants 15% off", audience=["sales"])
    for name, api in (("sales", sales), ("chat", chat)):
        lines = screen.get(url, {"agent": name}).context["shown"]
        assert (
            "\n".join(line.text for line in lines) == api.get("/context", owner="ana").json()["index"]["text"]
        )
    assert "?agent=chat" in screen.get(url).text


def test_an_admin_sets_an_agents_default(admin_staff, sales):
    browser, url = Client(), reverse("settings_agent_audience", args=[sales.key.agent_id])
    browser.force_login(admin_staff)
    browser.post(url, {"audience": ["sales"]})
    assert sales.stored("Wants 15% off")["audience"] == ["sales"]
    browser.post(url, {})
    assert sales.stored("Likes tea")["audience"] is None
