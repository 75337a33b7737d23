from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.agent import feedback, procedures
from memadmin.models import PlaybookVersion
from memadmin.rules.playbooks import roll_back
from memadmin.upkeep.runner import open_counts, run_upkeep
from tests.fixtures.memories import remember
from tests.fixtures.review import adopt, proposed, start_procedure

pytestmark = pytest.mark.django_db


def found(days=0):
    system = acting_at(system_actor(), timezone.now() + timedelta(days=days))
    run_upkeep(system)
    return [kind for kind in open_counts(system) if kind.startswith("procedure")]


def test_one_that_is_unused_is_a_finding_until_it_is_used(agent):
    start_procedure("refunds")
    assert (found(29), found(31)) == ([], ["procedure_unused"])
    procedures.get_procedure(agent, "stranger", "refunds")
    assert (open_counts(system_actor()), found(29)) == ({}, [])


def test_a_customers_own_has_longer(agent):
    remember(agent, "Likes tea")
    start_procedure("visits", owner="ana")
    assert (found(31), found(181)) == ([], ["procedure_unused"])


def test_a_dismissal_holds_and_can_be_taken_back(client, reviewer_staff):
    url = reverse("procedure_dismiss", args=[start_procedure("refunds").pk])
    PlaybookVersion.objects.update(created_at=timezone.now() - timedelta(days=31))
    with pytest.raises(CommandError, match="Open findings: 1"):
        call_command("upkeep", "--check")
    client.force_login(reviewer_staff)
    assert "No agent has loaded it" in client.get("/upkeep/").text
    client.post(url, {"number": 1, "kind": "unused"})
    assert (found(), "refunds" in client.get("/upkeep/").text) == ([], False)
    assert "refunds" in client.get("/upkeep/?view=dismissed").text
    client.post(url, {"number": 1, "kind": "unused", "reopen": "yes"})
    assert found() == ["procedure_unused"]


@pytest.mark.parametrize(("good_after", "expected"), [(3, ["procedure_worse"]), (16, [])])
def test_one_that_does_clearly_worse_after_an_edit_is_a_finding(
    agent, admin, admin_staff, client, good_after, expected
):
    def runs(name, good):
        for number in range(20):
            procedures.get_procedure(agent, f"c{number}", "refunds", run=name)
            feedback.report(agent, f"c{number}", name, "good" if number < good else "bad")

    procedure = start_procedure("refunds")
    for number in range(20):
        feedback.report(agent, f"c{number}", "without it", "bad")
    runs("before", 19)
    adopt(admin, proposed(agent, procedure="refunds", body="Refuse."))
    runs("after", good_after)
    assert found() == expected
    client.force_login(admin_staff)
    assert ("Worse since its edit" in client.get("/upkeep/").text) == bool(expected)
    roll_back(admin, procedure.pk, to=1, seen_version=2)
    assert open_counts(admin) == {}
