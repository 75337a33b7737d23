import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from memadmin.agent import transcripts
from memadmin.agent.memories import end_task
from memadmin.core.errors import Invalid
from memadmin.models import Memory
from memadmin.review import runs
from tests.fixtures.memories import remember


def note(actor, text, run, source="agent", task="move"):
    return remember(actor, text, source, kind="working", task=task, run=run).memory


def test_the_page_lists_runs_in_order_with_their_notes_in_a_fixed_number_of_queries(
    client, host, auditor_staff
):
    url = reverse("task", args=[note(host, "First <step>", "r0").owner_id])
    note(host, "Of another task", "other", task="else")
    client.force_login(auditor_staff)
    client.get(url, {"name": "move"})
    with CaptureQueriesContext(connection) as few:
        client.get(url, {"name": "move"})
    few_count = len(few)
    for number in range(1, 12):
        note(host, f"Step {number}.", f"r{number}")
    with CaptureQueriesContext(connection) as many:
        page = client.get(url, {"name": "move"}).content.decode()
    assert len(many) == few_count
    assert page.index("First &lt;step&gt;") < page.index("Step 2.") < page.index("Step 11.")
    assert "Of another task" not in page
    assert "Promote to a claim" not in page
    assert client.get(url, {"name": "nothing"}).status_code == 404


@pytest.mark.parametrize(("source", "becomes"), [("agent", "agent"), ("user", "agent"), ("web", "web")])
def test_a_promoted_note_waits_as_a_claim_with_its_run(host, reviewer, source, becomes):
    written = note(host, "Plan: ship. The warehouse closes at 4.", "r1", source)
    runs.promote_note(reviewer, written.pk, text="The warehouse closes at 4", subject="hours")
    claim = Memory.objects.get(kind="semantic")
    assert (claim.status, claim.queued, claim.source_type) == ("claimed", True, becomes)
    assert (claim.run.name, claim.evidence) == ("r1", written.text)


def test_only_a_note_can_be_promoted(host, reviewer):
    with pytest.raises(Invalid):
        runs.promote_note(reviewer, remember(host, "A fact").memory.pk)


def test_a_link_to_an_event_opens_the_transcript_there(client, host, auditor_staff):
    run = note(host, "A note", "r1").run
    transcripts.append(host, "ana", "r1", [transcripts.Event("user", f"<line {n}>") for n in range(1, 121)])
    client.force_login(auditor_staff)
    first = client.get(reverse("run", args=[run.pk])).content.decode()
    cited = client.get(reverse("run", args=[run.pk]), {"event": 100}).content.decode()
    assert ("&lt;line 1&gt;" in first, "&lt;line 100&gt;" in first) == (True, False)
    assert ("&lt;line 1&gt;" in cited, "&lt;line 100&gt;" in cited) == (False, True)


def test_a_note_says_when_it_expires_or_that_it_has_and_is_not_called_a_claim(screen, host):
    url = reverse("task", args=[note(host, "First", "r0").owner_id]) + "?name=move"
    page = screen.get(url).content.decode()
    assert ("Expires <time" in page, "Claimed" in page) == (True, False)
    end_task(host, "ana", "move")
    page = screen.get(url).content.decode()
    assert ("Expires <time" in page, "Expired" in page) == (False, True)
