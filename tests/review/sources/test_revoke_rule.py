import pytest
from django.urls import reverse

from memadmin.models import TriageRecord
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import preview_revoke, revoke_source
from memadmin.review.undo import undo_operation
from tests.fixtures.triage import say, statuses, triage_rule, use_rules

pytestmark = pytest.mark.usefixtures("stays_sound")


def test_a_rules_acceptances_are_revoked_as_previewed_and_can_be_undone(host, reviewer):
    use_rules(triage_rule(id="pets", subjects=("pets",)), triage_rule(id="rest"))
    stated = say(host, "Lives in Leeds", "system", subject="city")
    older, newer = (say(host, f"Lives in {town}", subject="city") for town in ("York", "Hull"))
    other_rules, confirmed = say(host, "Has a dog"), say(host, "Likes jazz", owner="bo")
    say(host, "Likes jazz", "user", owner="bo")
    rows, rule = (
        (stated, older, newer, other_rules, confirmed),
        get_source_group(reviewer, GroupBy.RULE, confirmed.pk),
    )
    plan = preview_revoke(reviewer, rule).plan
    assert (set(plan.retracted), [step.memory for step in plan.brought_back]) == ({older, newer}, [stated])
    revoked = revoke_source(reviewer, rule, seen=plan.stamp)
    assert statuses(*rows) == ["active", "retracted", "retracted", "active", "active"]
    assert TriageRecord.objects.get(memory=newer).verdict == "reversed"
    undo_operation(reviewer, [revoked.operation])
    assert statuses(*rows) == ["superseded", "superseded", "active", "active", "active"]
    assert (newer.accepted_by, TriageRecord.objects.get(memory=newer).verdict) == ("rest", "")


def test_the_screens_name_the_rule_even_after_it_is_deleted(host, balanced, client, reviewer_staff):
    fact = say(host, "Likes jazz")
    use_rules()
    client.force_login(reviewer_staff)
    revoke = reverse("source_revoke", args=["triage", fact.pk])
    for url in (reverse("memory", args=[fact.pk]), reverse("source", args=["triage", fact.pk]), revoke):
        assert "Low-risk facts" in client.get(url).text
    client.post(revoke)
    assert statuses(fact) == ["retracted"]


def test_a_revocation_that_the_rule_overtakes_says_how_to_get_through(host, balanced, client, reviewer_staff):
    fact = say(host, "Likes jazz")
    client.force_login(reviewer_staff)
    url = reverse("source_revoke", args=["triage", fact.pk])
    seen = client.get(url).context["preview"].plan.stamp
    say(host, "Likes tea", owner="bo")
    assert "turn it off</a> first" in client.post(url, {"seen": seen}).text
    assert statuses(fact) == ["active"]
