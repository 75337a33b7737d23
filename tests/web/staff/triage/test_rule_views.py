import re
from dataclasses import replace
from html import unescape

import pytest

from memadmin.access.policy import current_policy
from memadmin.core.risk import Risk
from memadmin.core.topics import Category
from memadmin.core.triage.rules import PRESETS, Backing
from memadmin.review.claims.decide import reject_claim
from memadmin.store.claim_impact import get_claim_impact
from memadmin.upkeep.policy import versions
from memadmin.web.staff.triage.sentences import rule_sentence
from tests.fixtures.screens import press
from tests.fixtures.triage import say, triage_rule, use_rules

LIST, NEW, CHANGE = "/settings/triage/", "/settings/triage/new/", "/settings/triage/change/"
HOLD, ACCEPT = triage_rule("queue", "hold", subjects=("diet",)), triage_rule(id="facts")


@pytest.fixture
def site(client, admin_staff, monkeypatch):
    monkeypatch.setattr(versions, "selfcheck", lambda actor, policy: [])
    client.force_login(admin_staff)
    return client


def fields_of(page):
    """The rule's form, as a browser would send it."""
    values = {field.name: field.value() for field in page.context["form"]}
    return {name: value for name, value in values.items() if value is not None} | {
        "based_on": page.context["current"].number
    }


def replay_and_save(site, url, **changed):
    data = fields_of(site.get(url)) | changed
    path = url.partition("?")[0]
    return site.post(path, data | {"save": site.post(path, data).context["stamp"]}, follow=True)


def change(site, do, **fields):
    based_on = site.get(LIST).context["current"].number
    return site.post(CHANGE, {"do": do, "based_on": based_on, **fields}, follow=True)


def undo(site, page):
    return site.post(unescape(re.search(r'action="([^"]+)"[^>]*data-undo', page.text)[1]), follow=True)


def ids():
    return [rule.id for rule in current_policy().triage_rules]


def reject(reviewer, claim):
    reject_claim(reviewer, claim.pk, seen=get_claim_impact(claim, reviewer.now()).stamp)


def test_a_draft_from_a_link_is_replayed_saved_and_then_runs_in_shadow(site, agent, reviewer):
    reject(reviewer, say(agent, "Likes rum & lime", subject="drink"))
    say(agent, "Likes tea", subject="drink", owner="ben"), say(agent, "Likes jazz", subject="music")
    url = f"{NEW}?agent=support&subject=drink"
    page = site.post(NEW, fields_of(site.get(url)))
    assert "Would have accepted 2, of which staff rejected 1." in page.text
    assert ("Likes rum &amp; lime" in page.text, ids()) == (True, [])
    replay_and_save(site, url)
    [rule] = current_policy().triage_rules
    assert (rule.agents, rule.subjects, rule.action, rule.state) == (
        ("support",),
        ("drink",),
        "accept",
        "shadow",
    )
    reject(reviewer, say(agent, "Likes gin", subject="drink", owner="cy"))
    page = site.get(f"{LIST}rules/{rule.id}/")
    assert "Would have accepted 1, of which people rejected 1." in page.text
    assert "Likes gin" in page.text


def test_only_what_was_replayed_is_saved_and_only_once(site):
    data = fields_of(site.get(NEW)) | {"name": "Mine"}
    stamp = site.post(NEW, data).context["stamp"]
    page = site.post(NEW, data | {"save": stamp, "state": "live"})
    assert ("after its replay" in page.text, ids()) == (True, [])
    site.post(NEW, data | {"save": stamp}), site.post(NEW, data | {"save": stamp})
    assert len(ids()) == 1


def test_an_edit_keeps_every_condition_that_it_did_not_change(site, reviewer_staff):
    rule = triage_rule(
        "hand",
        assignee=reviewer_staff.pk,
        agents=("gone", "b"),
        source_types=("email", "agent"),
        subjects=("diet, strict", "pets"),
        categories=(Category.WORK, Category.PLACE),
        with_risks=int(Risk.SENSITIVE | Risk.CONTRADICTS),
        without_risks=int(Risk.BAD_SOURCE),
        replaces=(Backing.RULE, Backing.NOTHING),
        min_runs=3,
        max_agent_error=0,
        verified_evidence=False,
        state="paused",
    )
    use_rules(HOLD, rule, ACCEPT)
    replay_and_save(site, f"{LIST}rules/rule/edit/", name="Renamed")
    assert current_policy().triage_rules == (HOLD, replace(rule, name="Renamed"), ACCEPT)
    assert rule_sentence(rule) == (
        "If a claim is written by “gone” or “b”, has the source “email” or “agent”, is about “diet, strict”, "
        "“pets”, work or places, is marked “sensitive” or “contradicts a fact”, is not marked “source rejected "
        "before”, would replace what a triage rule accepted or nothing, was said in at least 3 separate runs, "
        "comes from an agent that was lately wrong at most 0% of the time, and does not quote the customer word "
        "for word: hand it to Remy Reviewer."
    )


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"categories": ["payment"]}, "no rule can"),
        ({"action": "hand"}, "Choose who gets these claims"),
        ({"with_risks": ["4"], "without_risks": ["4"]}, "both requires and excludes"),
        ({"source_types": "e-mail"}, "source type"),
        ({"subjects": "x" * 300}, "255"),
        ({"agents": ["a\x00b"]}, "NUL"),
    ],
)
def test_a_bad_rule_names_its_cause_and_keeps_what_was_typed(site, changed, cause):
    page = site.post(NEW, fields_of(site.get(NEW)) | {"name": "Typed name", **changed})
    assert (page.status_code, "Typed name" in page.text) == (422, True)
    assert cause in page.text


def test_a_second_admin_s_change_is_kept(site):
    use_rules(ACCEPT)
    url = f"{LIST}rules/facts/edit/"
    data = fields_of(site.get(url)) | {"error_limit": 9}
    stamp = site.post(url, data).context["stamp"]
    use_rules(ACCEPT, HOLD)
    page = site.post(url, data | {"save": stamp})
    assert ("saved meanwhile" in page.text, current_policy().triage_rules) == (True, (ACCEPT, HOLD))
    site.post(url, data | {"save": page.context["stamp"]})
    assert current_policy().triage_rules == (replace(ACCEPT, error_limit=9), HOLD)


def test_a_change_that_may_accept_more_is_replayed_and_another_is_saved_with_undo(site):
    use_rules(ACCEPT, HOLD)
    change(site, "up", rule="hold")
    assert ids() == ["hold", "facts"]
    page = change(site, "delete", rule="hold")
    assert ("Deletes “Hold”" in page.text, ids()) == (True, ["hold", "facts"])
    page = press(site, page, "Save")
    assert ids() == ["facts"]
    undo(site, page)
    assert ids() == ["hold", "facts"]


def test_undo_does_not_silently_take_back_a_later_change(site):
    use_rules(ACCEPT)
    page = change(site, "state", rule="facts", to="off")
    use_rules(HOLD)
    assert ("saved meanwhile" in undo(site, page).text, ids()) == (True, ["hold"])


def test_a_preset_is_offered_on_first_run_and_on_the_policy_and_can_be_rolled_back(site):
    assert "Preview Balanced" in site.get("/").text
    page = press(site, site.get("/settings/policy/"), "Preview Balanced")
    assert ids() == []
    press(site, page, "Save")
    assert current_policy().triage_rules == PRESETS["balanced"]
    assert "Low-risk facts" in site.get("/settings/policy/document/").text
    press(
        site,
        press(site, site.get("/settings/policy/document/0/"), "Restore its triage rules"),
        "Save",
    )
    assert ids() == []


def test_the_daily_number_is_set_and_bad_changes_are_refused(site):
    use_rules(ACCEPT)
    assert "Nothing is checked" in change(site, "sample", spot_checks=0).text
    refused = [
        change(site, "sample", spot_checks=-1),
        change(site, "state", rule="facts", to="paused"),
        change(site, "preset", to="loose"),
        change(site, "delete", rule="gone"),
        change(site, "restore", to="99"),
    ]
    assert [page.status_code for page in refused] == [422, 422, 422, 404, 404]
    assert (current_policy().spot_checks, current_policy().triage_rules) == (0, (ACCEPT,))


def test_the_list_leads_to_revoking_what_a_rule_accepted(site, agent):
    use_rules(HOLD, ACCEPT)
    say(agent, "Likes hiking")
    [url] = re.findall(r'href="([^"]+/revoke/)"', site.get(LIST).text)
    assert "Likes hiking" in site.get(url).text
