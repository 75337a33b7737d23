from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.agent import recall
from memadmin.core.sources import Source
from memadmin.models import AuditEvent
from memadmin.review.owners import record_owner_view
from memadmin.rules.playbooks import import_playbook
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.memories import remember, take_step
from tests.fixtures.screens import days_ago


def listed(screen, url, **query):
    return [row.text for row in screen.get(url, query).context["table"].records]


def test_an_owner_with_ten_thousand_memories_gets_a_bounded_page_and_the_true_total(host, screen):
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        write_many(change, [Write(text=f"Fact {n}", source=Source("system")) for n in range(10_001)])
    url = f"/owners/{change.owner.pk}/"
    response = screen.get(url)
    assert response.text.count("<tr data-item") == 50
    assert "50 of 10,001" in response.text
    assert "50 of 10,001" in screen.get(url, {"kind": "fact", "source": "trusted"}).text


def test_a_failure_is_never_shown_as_an_empty_list(host, screen):
    owner = remember(host, "Has a dog").memory.owner
    screen.raise_request_exception = False

    def fail_on_the_list(execute, sql, *rest):
        return (
            execute("SELECT broken FROM nowhere", (), *rest[1:])
            if '"excerpt"' in sql
            else execute(sql, *rest)
        )

    with connection.execute_wrapper(fail_on_the_list):
        response = screen.get(f"/owners/{owner.pk}/")
    assert response.status_code >= 500
    assert "Nothing is remembered" not in response.text


def test_filters_and_sorting(host, screen):
    remember(host, "Email", subject="channel")
    remember(host, "Lives in Évora", "email", subject="city")
    remember(host, "Rang about 100% refund", kind="episodic")
    url = f"/owners/{remember(host, 'Post', subject='channel').memory.owner_id}/"
    assert listed(screen, url) == ["Post", "Rang about 100% refund", "Lives in Évora", "Email"]
    assert listed(screen, url, status="active", sort="written") == ["Rang about 100% refund", "Post"]
    assert listed(screen, url, source="untrusted") == listed(screen, url, q="évora") == ["Lives in Évora"]
    assert listed(screen, url, kind="episodic") == listed(screen, url, q="%") == ["Rang about 100% refund"]
    assert listed(screen, url, sort="-status")[0] == "Email"
    assert listed(screen, url, sort="evidence") == listed(screen, url)


@pytest.mark.parametrize(
    ("query", "cause"),
    [("status=gone", "Status"), ("as_of=soon", "valid date"), ("after=x", "not valid"), ("q=%00", "NUL")],
)
def test_a_bad_filter_names_its_cause(host, screen, query, cause):
    response = screen.get(f"/owners/{remember(host, 'A').memory.owner_id}/?{query}")
    assert (response.status_code, cause in response.text) == (422, True)


def test_counts_and_statuses_go_by_the_clock(host, screen):
    owner = remember(days_ago(host, 31), "Lapsed", "email").memory.owner
    response = screen.get(f"/owners/{owner.pk}/", {"status": "expired"})
    assert {str(c.label): c.count for c in response.context["statuses"] if c.count} == {
        "All": 1,
        "Expired": 1,
    }
    assert "1 of 1" in response.text
    counts = screen.get("/owners/").context["table"].counts[owner.pk]
    assert (counts["claimed"], counts["expired"]) == (0, 1)


def test_memory_as_it_stood_on_a_past_day(host, reviewer, screen):
    remember(days_ago(host, 50), "Email", subject="channel")
    claim = remember(days_ago(host, 45), "SMS", "email", subject="channel").memory
    take_step(days_ago(reviewer, 40), lifecycle.activate, claim)
    remember(days_ago(host, 35), "Has a cat", "web")

    def on(days, status):
        day = (timezone.now() - timedelta(days=days)).date()
        return listed(screen, f"/owners/{claim.owner_id}/", as_of=day, status=status)

    assert on(51, "all") == []
    assert (on(42, "active"), on(42, "claimed")) == (["Email"], ["SMS"])
    assert (on(10, "active"), on(10, "claimed"), on(10, "superseded")) == (["SMS"], ["Has a cat"], ["Email"])
    assert on(2, "expired") == ["Has a cat"]
    assert "may be missing" in screen.get(f"/owners/{claim.owner_id}/", {"as_of": "0001-01-01"}).text


def test_the_timeline_says_who_did_what(host, reviewer, screen):
    remember(host, "Email", subject="channel")
    claim = remember(host, "SMS", "email", subject="channel").memory
    take_step(reviewer, lifecycle.activate, claim)
    take_step(reviewer, lifecycle.set_pinned, claim, True)
    html = screen.get(f"/owners/{claim.owner_id}/timeline/").text
    said = [
        "Pinned</b> by Remy",
        "Approved</b> by Remy",
        "Claimed</b> by the agent support",
        "Written</b> by",
    ]
    assert sorted(said, key=html.index) == said


def test_opening_an_owner_is_logged_once_a_sitting(host, reviewer, screen):
    memory = remember(host, "Has a dog", run="one").memory
    record_owner_view(days_ago(reviewer, 1), memory.owner)
    for url in (f"/memories/{memory.pk}/", f"/owners/{memory.owner_id}/", f"/runs/{memory.run_id}/"):
        screen.get(url)
    looks = AuditEvent.objects.filter(action="owner.open").values_list("actor_id", "owner_id")
    assert list(looks) == [(reviewer.id, memory.owner_id)] * 2


def test_a_run_shows_what_it_wrote_and_read_and_the_rules_that_have_changed(host, screen):
    import_playbook(system_actor(), "support", "Be brief.\n")
    remember(host, "Prefers email", subject="channel")
    remember(host, "Rang about a puncture", kind="episodic")
    recall.load_context(host, "ana", run="chat")
    recall.recall(host, "ana", "puncture", run="chat")
    run = remember(host, "Prefers SMS", subject="channel", run="chat").memory.run
    assert "Unchanged" in screen.get(f"/runs/{run.pk}/").text
    import_playbook(system_actor(), "support", "Be brief.\nNever promise a date.\n")

    response = screen.get(f"/runs/{run.pk}/")

    assert [row.text for row in response.context["loaded"].records] == ["Prefers email"]
    assert [row.text for row in response.context["recalled"].records] == ["Rang about a puncture"]
    for shown in (">email</del>", ">SMS</ins>", "Changed since", "Never promise a date."):
        assert shown in response.text


@pytest.mark.parametrize(
    "path", ["owners/{}/", "memories/{}/", "runs/{}/", "sources/ref/{}/", "sources/run/{}/"]
)
def test_what_is_gone_says_so(screen, path):
    response = screen.get("/" + path.format(uuid4()))
    assert (response.status_code, "erased" in response.text) == (404, True)


def test_a_screen_costs_the_same_queries_for_one_row_as_for_fifty(host, reviewer, screen):
    def grow(number):
        common = {"sender": "eve@bad.example", "run": "one"}
        fact = remember(host, f"Tea {number}", "system", subject="drink", **common).memory
        take_step(reviewer, lifecycle.reject, remember(host, f"Tea cake {number}", "email", **common).memory)
        remember(host, "Tea", "email", owner=f"o{number}", sender=f"{number}@bad.example", run="two")
        for run in ("one", f"r{number}"):
            recall.recall(host, "ana", "tea", run=run)
        return fact

    def costs(fact):
        owner, source = f"/owners/{fact.owner_id}/", f"/sources/domain/{fact.pk}/"
        urls = ["/", "/owners/", owner, f"{owner}timeline/", f"{owner}runs/", f"{owner}?as_of=2999-01-01"]
        urls += [f"/memories/{fact.pk}/", f"/runs/{fact.run_id}/", "/find/?q=tea"]
        urls += ["/sources/", "/sources/?by=run", source, f"{source}revoke/"]
        screen.get(owner)
        counts = []
        for url in urls:
            with CaptureQueriesContext(connection) as queries:
                assert screen.get(url).status_code == 200
            counts.append(len(queries))
        return counts

    remember(host, "Coffee", subject="drink", run="one")
    few = costs(grow(0))
    many = costs([grow(number) for number in range(1, 50)][-1])
    assert many == few
    assert max(many) <= 35


def test_a_page_is_listed_by_its_description_not_its_front_matter(host, screen):
    page = remember(
        host, "---\nname: a\ndescription: Who to ring\n---\n# Contacts\n", path="/memories/a.md"
    ).memory
    assert "hx-disable>Who to ring</span>" in screen.get(f"/owners/{page.owner_id}/").text
