"""Opening the Upkeep and Policy screens costs the same in a large store as in a small one."""

import pytest
from django.db import connection
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.core.policy import Policy
from memadmin.models import Finding, FindingKind, FindingStatus, Owner, PolicyVersion, UpkeepState
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.apply_policy import apply_policy_to_owners
from memadmin.web.pagination import capped_count
from memadmin.web.staff.upkeep import views
from tests.fixtures.dreaming import port_story
from tests.fixtures.upkeep import lint

QUERIES = {
    "/upkeep/": 23,
    "/upkeep/?kind=duplicate": 23,
    "/upkeep/?view=cold": 22,
    "/upkeep/?view=dreams": 24,
    "/upkeep/?view=stale": 22,
    "/upkeep/?view=applied": 22,
    "/upkeep/?view=dismissed&kind=secret": 23,
    "/upkeep/?owner={owner}": 24,
    "/upkeep/?owner={owner}&view=cold": 23,
    "/upkeep/?owner={owner}&view=applied": 23,
    "/settings/policy/": 11,
    "/settings/policy/document/": 6,
}


@pytest.fixture
def owner(client, admin_staff, admin, host):
    port_story(host)
    versions.save(admin, Policy(note_days=3), based_on=0)
    lint()
    client.force_login(admin_staff)
    client.get("/upkeep/")
    return Owner.objects.get()


def add_owners(numbers):
    """Each in line with the policy, and with a finding in every view."""
    now = timezone.now()
    born = {"created_at": PolicyVersion.objects.get().created_at, "changed_at": now}
    owners = Owner.objects.bulk_create(Owner(external_id=f"owner-{number}", **born) for number in numbers)
    UpkeepState.objects.bulk_create(UpkeepState(owner=owner, policy_number=1) for owner in owners)
    Finding.objects.bulk_create(
        Finding(
            owner=owner,
            kind=kind,
            status=status,
            key=f"{kind} {status}",
            detail={"why": "unused"},
            found_at=now,
            decided_at=now if status in (FindingStatus.APPLIED, FindingStatus.DISMISSED) else None,
        )
        for owner in owners
        for kind in (FindingKind.DUPLICATE, FindingKind.COLD, FindingKind.DREAM_MERGE)
        for status in FindingStatus
    )


def steps_of(client, url):
    """The instructions that SQLite runs for a page, in hundreds."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 100)
    try:
        assert client.get(url).status_code == 200
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)


def test_each_screen_stays_within_its_queries(client, owner, django_assert_max_num_queries):
    for url, count in QUERIES.items():
        with django_assert_max_num_queries(count, info=url):
            assert client.get(url.format(owner=owner.pk)).status_code == 200


@pytest.mark.sqlite_only  # PostgreSQL rightly scans tables as small as these.
def test_no_screen_reads_more_as_other_owners_are_added(client, owner, monkeypatch):
    # The caps are lowered so that a small store is past them.
    monkeypatch.setattr(views, "capped_count", lambda rows: capped_count(rows, 25))
    monkeypatch.setattr(views, "_MOST_SORTED", 20)
    costs = []
    for numbers in (range(30), range(30, 400)):
        add_owners(numbers)
        urls = [url.format(owner=owner.pk) for url in QUERIES]
        assert all(client.get(url).status_code == 200 for url in urls)
        costs.append({url: steps_of(client, url) for url in urls})
    assert not [url for url, cost in costs[1].items() if cost > costs[0][url] + 10]


def test_the_policy_screen_counts_owners_only_while_some_are_behind(client, owner):
    add_owners(range(2))
    PolicyVersion.objects.create(number=2, values=Policy().to_json(), created_at=timezone.now())
    apply_policy_to_owners(system_actor(), 1)
    assert b"an earlier version: 2." in client.get("/settings/policy/").content
    apply_policy_to_owners(system_actor())
    assert b"an earlier version" not in client.get("/settings/policy/").content
