import pytest
from django.test import Client
from django.urls import reverse

from memadmin.access.actors import owner_actor
from memadmin.models import Memory, NoteKind
from memadmin.review import nav_counts
from memadmin.review.claims.decide import attach_note, reject_claim
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from tests.fixtures.memories import remember, statuses
from tests.fixtures.review import queries, stamp

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def desk(client, reviewer_staff):
    client.force_login(reviewer_staff)
    return client


def contradiction(host, owner="ana", text="Prefers SMS"):
    remember(host, "Prefers email", subject="channel", owner=owner)
    return remember(host, text, "email", subject="channel", owner=owner, sender=f"{owner}@example.com").memory


def test_an_agents_key_is_refused_at_the_approval_form(api, host):
    claim = contradiction(host)
    url, form = reverse("claim_approve", args=[claim.pk]), {"seen": stamp(claim)}
    assert api.client.post(url, form).status_code == 403
    without_csrf_check = Client(headers={"Authorization": f"Bearer {api.secret}"})
    assert without_csrf_check.post(url, form).url.startswith("/accounts/login/")
    assert ("Prefers SMS", "claimed") in statuses()


def test_a_decision_leads_to_the_next_claim_under_the_same_filters(desk, host):
    first, _elsewhere = contradiction(host), contradiction(host, "bo")
    second = remember(host, "Likes tea", "email").memory
    response = desk.post(f"/claims/{first.pk}/approve/?owner=ana", {"seen": stamp(first)})
    assert response.url == f"/claims/{second.pk}/?owner=ana"
    response = desk.post(f"/claims/{second.pk}/reject/?owner=ana", {"seen": stamp(second)}, follow=True)
    assert response.redirect_chain == [("/claims/?owner=ana", 302)]
    assert "Undo" in response.text


def test_the_loser_sees_the_new_state_and_who_decided(desk, host, admin):
    claim = contradiction(host)
    seen = stamp(claim)
    reject_claim(admin, claim.pk, seen=seen)
    response = desk.post(reverse("claim_approve", args=[claim.pk]), {"seen": seen})
    assert response.status_code == 409
    assert "Ada Admin has already decided this" in response.text
    assert "/approve/" not in response.text


def test_a_bulk_decision_reports_each_claim_that_it_left(desk, host):
    risky, plain = contradiction(host), remember(host, "Likes tea", "web").memory
    ticked = [f"{claim.pk}:{stamp(claim)}" for claim in (risky, plain)]
    text = desk.post("/claims/bulk/", {"decision": "approve", "claim": ticked}).text
    for words in ("Approved 1 claim.", "Undo", "1 claim was left", "Prefers SMS", "high-risk"):
        assert words in text


def test_one_undo_takes_back_a_bulk_decision_over_many_owners(desk, host):
    batch = [remember(host, "Likes tea", "import", owner=f"o{n}", ref="old.json").memory for n in range(3)]
    ticked = [f"{claim.pk}:{stamp(claim)}" for claim in batch]
    desk.post("/claims/bulk/", {"decision": "reject", "claim": ticked, "reason": "Stale export."})
    operation = batch[0].transitions.latest("pk").operation
    desk.post(reverse("undo", args=[operation]))
    assert Memory.objects.filter(queued=True, notes=None).count() == 3


def test_an_auditor_reads_but_is_offered_nothing_to_change(client, auditor_staff, host):
    claim = contradiction(host)
    client.force_login(auditor_staff)
    for path in ("/claims/", f"/claims/{claim.pk}/"):
        text = client.get(path).text
        assert "SMS" in text
        assert 'method="post" action="/claims/' not in text


def test_a_row_with_no_sender_or_reference_shows_its_source_as_a_badge(desk, host):
    remember(host, "Likes tea", "web")
    assert '<span class="badge source untrusted"' in desk.get("/claims/").text


def test_a_disputed_fact_waits_in_the_queue_with_what_its_owner_said(desk, host):
    fact = remember(host, "Lives alone").memory
    with owner_transaction(owner_actor(fact.owner), fact.owner, "memory.dispute") as change:
        lifecycle.set_restricted(change, fact, True)
        attach_note(change, fact, NoteKind.DISPUTE, "I have a partner.")
    for path in ("/claims/", "/claims/?show=disputed", "/claims/?risk=high"):
        assert "Lives alone" in desk.get(path).text
    text = desk.get(f"/claims/{fact.pk}/").text
    assert (
        text.index("What the customer says")
        < text.index("I have a partner.")
        < text.index("Approve and keep")
    )


def test_a_draft_in_conflict_can_only_be_approved_once_it_is_settled(desk, host):
    path = "/memories/notes.md"
    remember(host, "Rides a Wren.\n", path=path)
    draft = remember(host, "Rides a Heron.\n", "web", path=path, run="r1").memory
    remember(host, "Rides a Swift.\n", path=path)
    assert 'data-key="a"' not in desk.get(f"/claims/{draft.pk}/").text
    url, form = f"/claims/{draft.pk}/approve/", {"seen": stamp(draft)}
    assert desk.post(url, form).status_code == 409
    assert desk.post(url, {**form, "text": "Rides both.\r\n"}).status_code == 302
    assert Memory.objects.get(status="active").text == "Rides both.\n"


@pytest.mark.parametrize(
    ("text", "gist"),
    [
        ("---\ndescription: Her bikes\n---\nA Wren.\n", "Her bikes"),
        ("# Bikes\n\nA Wren.\n", "A Wren."),
        ("", "An empty page"),
    ],
)
def test_a_draft_is_listed_by_its_gist(desk, host, text, gist):
    remember(host, text, "web", path="/memories/bikes.md", run="r1")
    assert f">{gist}</span>" in desk.get("/claims/").text


def test_every_field_stays_text(desk, host):
    fields = {"subject": HOSTILE, "owner": HOSTILE, "sender": HOSTILE, "ref": HOSTILE, "run": HOSTILE}
    remember(host, f"Was {HOSTILE}", **fields)
    claim = remember(host, f"Is {HOSTILE}", "email", evidence=HOSTILE, **fields).memory
    remember(host, f"Or {HOSTILE}", "email", **fields)
    desk.post(reverse("claim_note", args=[claim.pk]), {"note": HOSTILE})
    for path in (
        "/claims/",
        f"/claims/?source={HOSTILE}&owner={HOSTILE}",
        f"/claims/{claim.pk}/?source={HOSTILE}",
    ):
        text = desk.get(path).text
        assert "&lt;img" in text
        assert "<img src=x" not in text


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/claims/?risk=odd", None),
        ("/claims/?agent=99999999999999999999", None),
        ("/claims/?after=nonsense", None),
        ("/claims/next/?after=nonsense", None),
        ("/claims/{}/?replace=nonsense", None),
        ("/claims/bulk/", {"decision": "approve"}),
        ("/claims/bulk/", {"decision": "approve", "claim": "nonsense"}),
        ("/claims/bulk/", {"decision": "odd"}),
        ("/claims/{}/approve/", {"text": "a\x00"}),
        ("/claims/{}/approve/", {"text": "a", "subject": "a\x00"}),
        ("/claims/{}/approve/", {"replace": "nonsense"}),
        ("/claims/{}/reject/", {"reason": "a" * 2_001}),
        ("/claims/{}/hand-over/", {"colleague": "²"}),
        ("/claims/{}/note/", {"note": " "}),
    ],
)
def test_bad_input_is_refused_and_the_claim_stays(desk, host, path, form):
    claim = contradiction(host)
    url = path.format(claim.pk)
    response = desk.get(url) if form is None else desk.post(url, {"seen": stamp(claim), **form})
    assert response.status_code in (404, 422)
    assert ("Prefers SMS", "claimed") in statuses()


def test_the_table_costs_the_same_queries_for_one_row_and_for_fifty(desk, host):
    contradiction(host)
    one = queries(desk, "/claims/")
    for n in range(49):
        contradiction(host, f"owner-{n}")
    assert queries(desk, "/claims/") == one <= 20


def test_the_focus_view_costs_the_same_however_much_surrounds_the_claim(desk, host):
    claim = contradiction(host)

    def surround(n):
        remember(host, f"Prefers pigeon {n}", "web", subject="channel")
        remember(host, f"Prefers tea {n}")
        remember(host, "Prefers SMS", "web", subject="channel", sender=f"{n}.example")
        desk.post(reverse("claim_note", args=[claim.pk]), {"note": f"Note {n}"})

    surround(0)
    one = queries(desk, f"/claims/{claim.pk}/")
    for n in range(1, 50):
        surround(n)
    assert queries(desk, f"/claims/{claim.pk}/") == one


def test_a_long_queue_is_not_added_up_for_each_page_but_shows_a_decision_at_once(desk, host, monkeypatch):
    def counted():
        return desk.get("/claims/").context["waiting_for_staff"].claims

    monkeypatch.setattr(nav_counts, "LONG_QUEUE", 3)
    monkeypatch.setattr(nav_counts, "_long_queue", None)
    monkeypatch.setattr(nav_counts, "_KEPT_SECONDS", 600)
    seen = []
    for number in range(5):
        claim = remember(host, f"Likes tea {number}", "email").memory
        seen.append(counted())
    desk.post(reverse("claims_bulk"), {"decision": "reject", "claim": f"{claim.pk}:{stamp(claim)}"})
    assert (seen, counted()) == ([1, 2, 3, 3, 3], 4)
