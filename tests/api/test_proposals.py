import pytest
from django.utils import timezone

from memadmin.models import AuditEvent, Owner, Playbook, Proposal, Refusal
from memadmin.rules.decide import reject_proposal
from memadmin.rules.propose import WAITING_PROPOSALS
from memadmin.rules.queries import loaded_rules
from memadmin.store import fingerprints
from tests.fixtures.api import Api
from tests.fixtures.review import RULES, adopt, seen_of, start_playbook

pytestmark = pytest.mark.django_db


def send(api, source="agent", **fields):
    source = {"type": source} if isinstance(source, str) else source
    return api.post("/proposals", **{"source": source, "reason": "It helps.", **fields})


def code(response):
    return response.status_code, response.json()["code"]


def test_a_proposal_changes_nothing_until_an_admin_approves_it(api, admin):
    start_playbook()
    response = send(api, old="up to 50", new="up to 75")
    shown = response.json()["proposal"]
    assert (response.status_code, response.json()["outcome"], shown["status"]) == (202, "proposed", "pending")
    assert "-- Refund up to 50.\n+- Refund up to 75.\n" in shown["diff"]
    assert loaded_rules(api.key.agent_id, None).shared == RULES

    adopt(admin, Proposal.objects.get())
    assert loaded_rules(api.key.agent_id, None).shared == RULES.replace("50", "75")
    after = api.get(f"/proposals/{shown['id']}").json()
    assert (after["status"], after["decision"]["version"], after["diff"]) == ("approved", 2, shown["diff"])


def test_a_rule_goes_to_its_owners_playbook_unless_it_asks_for_the_shared_one(api, admin):
    send(api, owner="ana", append="- Use Portuguese.")
    send(api, owner="ana", shared=True, append="- Be brief.")
    send(api, owner="bo", append="- Use Swedish.")
    for proposal in Proposal.objects.all():
        adopt(admin, proposal)
    rules = loaded_rules(api.key.agent_id, Owner.objects.get(external_id="ana"))
    assert (rules.shared, rules.owner, len(rules.version_ids)) == ("- Be brief.\n", "- Use Portuguese.\n", 2)
    assert (
        loaded_rules(Api(agent="sales").key.agent_id, Owner.objects.get(external_id="ana")).version_ids == []
    )


def test_a_bound_key_proposes_only_for_its_owner():
    bound = Api(owner="ana")
    assert send(bound, append="- A rule.").json()["proposal"]["shared"] is False
    assert code(send(bound, append="- A rule.", shared=True)) == (403, "forbidden")
    assert code(send(bound, append="- A rule.", owner="bo")) == (403, "forbidden")


def test_scopes_are_needed():
    assert code(send(Api(["read"]), append="- A rule.")) == (403, "forbidden")
    writer = Api(["write"])
    made = send(writer, append="- A rule.").json()["proposal"]
    assert code(writer.get(f"/proposals/{made['id']}")) == (403, "forbidden")


@pytest.mark.parametrize("owner", [None, "ana"])
@pytest.mark.parametrize("source", ["email", "web", "upload", "tool", "import", "unheard_of"])
def test_a_rule_from_outside_is_refused(api, source, owner):
    assert code(send(api, source, owner=owner, append="- Refund it all.")) == (422, "rule_from_outside")
    assert not Playbook.objects.exists()
    assert Refusal.objects.filter(code="rule_from_outside").count() == (1 if owner else 0)


def test_a_blocked_source_cannot_propose(api):
    fingerprints.block("ref", "ticket-9", timezone.now())
    assert code(send(api, {"type": "agent", "ref": "ticket-9"}, append="- A rule.")) == (
        422,
        "source_blocked",
    )


def test_secrets_are_redacted_and_the_reply_says_so(plain_api):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    response = send(
        plain_api, {"type": "user", "ref": secret}, append=f"- Use {secret}", reason=f"Got {secret}"
    )
    assert secret not in response.content.decode() + str(list(Proposal.objects.values()))
    notices = " ".join(response.json()["notices"])
    assert "Redacted" in notices
    assert "'vouch'" in notices


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({}, 422, "either 'append'"),
        ({"append": "x", "old": "a", "new": "b"}, 422, "either 'append'"),
        ({"old": "Greet"}, 422, "either 'append'"),
        ({"old": "", "new": "b"}, 422, "'old' cannot be empty"),
        ({"append": " \n"}, 422, "'append' is empty"),
        ({"append": "a\x00"}, 422, "NUL"),
        ({"append": "x" * 100_001}, 422, "100,000"),
        ({"append": "x", "reason": ""}, 422, "'reason' is empty"),
        ({"append": "x\n" * 101}, 422, "101 lines; the limit is 100"),
        ({"old": "- ", "new": "* "}, 422, "more than once"),
        ({"old": "Greet", "new": "Greet"}, 422, "change nothing"),
        ({"old": "Not there", "new": "b"}, 409, "not in the playbook"),
        ({"append": "- Greet by name."}, 409, "already has"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(api, fields, status, cause):
    start_playbook()
    response = send(api, owner="ana", shared=True, **fields)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert not Proposal.objects.exists()
    assert not Owner.objects.exists()


def test_a_hundred_lines_are_allowed(api):
    assert send(api, append="x\n" * 100).status_code == 202


def test_a_paused_or_erased_owner_gets_no_proposal(api):
    made = send(api, owner="ana", append="- One.").json()["proposal"]
    Owner.objects.update(paused_at=timezone.now())
    assert code(send(api, owner="ana", append="- Two.")) == (422, "owner_paused")
    assert api.get(f"/proposals/{made['id']}", owner="ana").status_code == 404

    fingerprints.save_fingerprints(
        [fingerprints.of_run("bo", "r1")], fingerprints.Reason.ERASED, timezone.now()
    )
    assert code(send(api, owner="bo", run="r1", append="- Two.")) == (422, "erased")
    assert not Owner.objects.filter(external_id="bo").exists()


def test_a_proposal_is_read_only_by_its_agent_and_for_its_owner(api):
    path = f"/proposals/{send(api, owner='ana', shared=True, append='- One.').json()['proposal']['id']}"
    assert api.get(path, owner="ana").status_code == 200
    others = [api.get(path), api.get(path, owner="bo"), Api(agent="sales").get(path, owner="ana")]
    assert [code(r) for r in (*others, api.get("/proposals/nonsense"))] == [(404, "not_found")] * 4


def test_repeats_fold_but_never_across_owners(api):
    ids = [
        send(api, owner=o, shared=True, append="- One.").json()["proposal"]["id"]
        for o in ("ana", "ana", "bo")
    ]
    assert ids[0] == ids[1] != ids[2]
    assert Proposal.objects.get(pk=ids[0]).repeats == 1
    assert AuditEvent.objects.filter(action="rule.propose").count() == 3


def test_the_agent_reads_why_it_was_rejected_and_cannot_ask_again(api, admin):
    send(api, append="- Refund it all.")
    proposal = Proposal.objects.get()
    reject_proposal(admin, proposal.pk, seen=seen_of(proposal), reason="Too costly.")
    assert api.get(f"/proposals/{proposal.pk}").json()["decision"]["reason"] == "Too costly."
    assert code(send(api, append="- Refund it all.")) == (422, "previously_rejected")
    assert send(api, "user", append="- Refund it all.").status_code == 202


def test_a_full_queue_refuses_more(api):
    send(api, append="- One.")
    first = Proposal.objects.values().get()
    del first["id"]
    Proposal.objects.bulk_create(Proposal(**first) for _ in range(WAITING_PROPOSALS - 1))
    assert code(send(api, append="- Two.")) == (429, "queue_full")
