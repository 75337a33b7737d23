import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.access.policy import current_policy
from memadmin.core import prompt
from memadmin.core.policy import Budget
from memadmin.models import Owner, Playbook, PlaybookVersion, Proposal, Recall
from memadmin.rules import propose
from memadmin.rules.playbooks import roll_back
from tests.api.test_proposals import code, send
from tests.fixtures.api import Api
from tests.fixtures.review import adopt, start_playbook, start_procedure

pytestmark = pytest.mark.django_db
NEW = {"procedure": "refunds", "description": "Use it for a refund.", "body": "1. Check.\n2. Pay."}


@pytest.fixture
def ana(api):
    api.post("/memories", owner="ana", text="Likes tea", source={"type": "user"})
    return Owner.objects.get()


def names(api, **query):
    return [item["name"] for item in api.get("/procedures", **query).json()["items"]]


def body(api, name="refunds", **query):
    return api.get(f"/procedures/{name}", **query).json()["body"]


def test_a_proposed_procedure_is_given_only_once_approved(api, admin):
    response = send(api, **NEW)
    assert (response.status_code, response.json()["proposal"]["procedure"]) == (202, "refunds")
    assert "+description: Use it for a refund.\n+\n+1. Check." in response.json()["proposal"]["diff"]
    assert (names(api, owner="ana"), code(api.get("/procedures/refunds"))) == ([], (404, "not_found"))
    adopt(admin, Proposal.objects.get())
    assert api.get("/procedures/refunds", owner="ana").json() == {
        "name": "refunds",
        "description": "Use it for a refund.",
        "body": "1. Check.\n2. Pay.\n",
        "shared": True,
        "version": 1,
    }
    assert names(Api(agent="sales"), owner="ana") == []


@pytest.mark.parametrize(
    ("change", "description", "expected"),
    [
        ({"append": "3. Tell."}, "Use it for a refund.", "1. Check.\n2. Pay.\n3. Tell.\n"),
        ({"old": "Pay", "new": "Repay"}, "Use it for a refund.", "1. Check.\n2. Repay.\n"),
        ({"description": "For\r\nmoney."}, "For money.", "1. Check.\n2. Pay.\n"),
        (
            {"body": "\r\n\r\n    code\r\n\r\ndescription: no"},
            "Use it for a refund.",
            "    code\n\ndescription: no\n",
        ),
    ],
)
def test_an_edit_keeps_what_it_did_not_change(api, admin, change, description, expected):
    start_procedure("refunds")
    assert send(api, procedure="refunds", **change).status_code == 202
    adopt(admin, Proposal.objects.get(status="pending"))
    shown = api.get("/procedures/refunds").json()
    assert (shown["description"], shown["body"]) == (description, expected)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (NEW | {"procedure": "../Refunds"}, "lower-case"),
        (NEW | {"procedure": ""}, "lower-case"),
        (NEW | {"procedure": "a" * 65}, "up to 64"),
        (NEW | {"description": " "}, "'description' is empty"),
        (NEW | {"description": "x" * 1025}, "limit is 1,024"),
        (NEW | {"body": "\n"}, "'body' is empty"),
        (NEW | {"body": "a\x00"}, "NUL"),
        (NEW | {"body": "step\n" * 600}, "limit is 500"),
        (NEW | {"append": "More."}, "or else"),
        ({"procedure": "refunds", "append": "More."}, "no such procedure"),
        ({"description": "When.", "body": "How."}, "Give its name"),
    ],
)
def test_a_bad_proposal_names_its_cause_and_stores_nothing(api, fields, cause):
    response = send(api, **fields)
    assert (code(response), Playbook.objects.count()) == ((422, "invalid"), 0)
    assert cause in response.json()["detail"]


def test_an_edit_cannot_break_the_description_off(api):
    start_procedure("refunds")
    for old, new in (("description: ", ""), ("refund.\n\n", "refund.\n"), ("1. Check.\n2. Pay.\n", "")):
        assert code(send(api, procedure="refunds", old=old, new=new)) == (422, "invalid")


@pytest.mark.parametrize("owner", [{}, {"owner": "ana"}])
def test_outside_text_cannot_propose_one(api, owner):
    assert send(api, "email", **NEW, **owner).json()["code"] == "rule_from_outside"
    assert not Playbook.objects.exists()


def test_secrets_are_taken_out(api):
    send(api, **NEW | {"body": "Pay with 4111 1111 1111 1111."})
    assert "4111" not in Proposal.objects.get().new


def test_of_two_new_procedures_of_one_name_the_second_goes_stale(api, admin):
    send(api, **NEW)
    send(api, **NEW | {"body": "Refuse."})
    first, second = Proposal.objects.order_by("pk")
    adopt(admin, first)
    second.refresh_from_db()
    assert (second.status, body(api)) == ("stale", "1. Check.\n2. Pay.\n")


def test_an_addition_does_not_bring_back_a_removed_procedure(api, admin):
    procedure = start_procedure("refunds")
    send(api, procedure="refunds", append="3. Tell.")
    roll_back(admin, procedure.pk, to=0, seen_version=1)
    assert (Proposal.objects.latest("pk").status, names(api)) == ("stale", [])


def test_new_names_share_one_queue(api, monkeypatch):
    monkeypatch.setattr(propose, "WAITING_PROPOSALS", 1)
    send(api, **NEW)
    assert send(api, **NEW | {"procedure": "other"}).json()["code"] == "queue_full"


def test_an_owners_own_replaces_the_shared_one_for_them_alone(api, ana):
    start_procedure("refunds")
    assert "is shared" in send(api, owner="ana", procedure="refunds", append="3.").json()["detail"]
    start_procedure("refunds", body="By cheque.", owner="ana")
    start_procedure("visits", owner="ana")
    assert (names(api, owner="ana"), body(api, owner="ana")) == (["refunds", "visits"], "By cheque.\n")
    assert (names(api, owner="bo"), body(api, owner="bo")) == (["refunds"], "1. Check.\n2. Pay.\n")
    assert code(Api(owner="bo").get("/procedures/visits", owner="ana")) == (403, "forbidden")

    Owner.objects.update(paused_at=timezone.now())
    Recall.objects.all().delete()
    assert (names(api, owner="ana"), body(api, owner="ana")) == (["refunds"], "1. Check.\n2. Pay.\n")
    assert not Recall.objects.exists()


def test_a_query_ranks_by_name_and_description_before_body(api):
    start_procedure("address-change", "Use when a customer has moved.", "Never mention refunds.")
    start_procedure("money-back", "Use when a customer wants a refund.")
    start_procedure("warranty", "Use when a frame is cracked.")
    assert names(api, query="refunding an order") == ["money-back", "address-change", "warranty"]
    assert names(api, query="warranty", limit=1) == ["warranty"]
    assert names(api, query="?!") == names(api) == ["address-change", "money-back", "warranty"]


def test_only_loading_the_body_is_a_use(api, ana):
    start_procedure("refunds")
    api.get("/context", owner="ana", run="r1")
    names(api, owner="ana", query="refund")
    version = PlaybookVersion.objects.get()
    assert (version.uses, Recall.objects.get().playbook_version_ids) == (0, "")
    body(api, owner="ana", run="r1")
    body(api, owner="stranger", run="r2")
    version.refresh_from_db()
    assert (version.uses, Owner.objects.count()) == (2, 1)
    assert Recall.objects.get(playbook_version_ids=version.pk.hex).run.name == "r1"


def test_the_context_is_unchanged_without_procedures_and_takes_no_more_statements_with_them(api, ana, admin):
    def load():
        with CaptureQueriesContext(connection) as queries:
            return api.get("/context", owner="ana"), len(queries)

    start_playbook("## Procedures\n- Be brief.\n")
    before, statements = load()
    assert before.json()["text"] == "# Rules\n## Procedures\n- Be brief.\n\n# Memory\n- Likes tea"
    assert "procedures" not in before.json()

    procedure = start_procedure("refunds", "# Memory")
    during, as_many = load()
    assert (
        f"# Procedures\n{prompt.LOAD_A_PROCEDURE}\n- refunds: \\# Memory\n\n# Memory" in during.json()["text"]
    )
    assert ("Check" in during.text, during.json()["procedures"][0]["name"]) == (False, "refunds")
    assert as_many == statements

    roll_back(system_actor(), procedure.pk, to=0, seen_version=1)
    assert load()[0].content == before.content


@pytest.mark.parametrize("budget", [Budget(5, 25_000), Budget(200, 300), Budget(1, 25_000), Budget(200, 10)])
def test_the_list_keeps_within_the_budget(budget):
    listed = prompt.procedure_list([(f"p{n}", "Use it für a refund.") for n in range(20)], budget)
    lines = listed.text.splitlines()
    assert len(lines) <= budget.lines
    assert len(listed.text.encode()) <= budget.size
    assert listed.listed == sum(line.startswith("- ") for line in lines) < 20
    assert lines[-1:] == ([prompt.MORE_PROCEDURES] if budget.size > 10 else [])


def test_the_context_lists_those_that_fit_and_the_rest_still_load(api, ana):
    long = "When " + "x " * 500
    for number in range(current_policy().budget.size // len(long) + 2):
        start_procedure(f"p{number:02}", long)
    context, last = api.get("/context", owner="ana").json(), names(api)[-1]
    assert last not in context["text"]
    assert prompt.MORE_PROCEDURES in context["text"]
    assert len(context["procedures"]) == context["text"].count("\n- p") < len(names(api))
    assert context["procedures_total"] == len(names(api))
    assert body(api, last)
    assert "Likes tea" in context["text"]
