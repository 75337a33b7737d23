import pytest
from django.test import Client

from memadmin.access.api_keys import set_agent_audience
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.triage.rules import TriageAction
from memadmin.models import Finding, Memory, Repeat, TriageRecord
from memadmin.pages.edit import restore_version
from memadmin.review.claims.assignment import ask_customer
from memadmin.review.claims.bulk import bulk_approve
from memadmin.review.claims.decide import approve_claim
from memadmin.review.claims.reword import Rewording
from memadmin.review.runs import promote_note
from memadmin.review.undo import undo_operation
from tests.fixtures.audiences import USER, believed, change_readers, mcp, put_page, row_of
from tests.fixtures.conflicts import ALLERGY, PARAPHRASE, mark
from tests.fixtures.conversations import BEES, read, user
from tests.fixtures.dreaming import dream
from tests.fixtures.portal import sign_in_owner
from tests.fixtures.review import stamp
from tests.fixtures.triage import triage_rule, use_rules
from tests.fixtures.upkeep import lint

pytestmark = pytest.mark.usefixtures("stays_sound")
SALES = {"audience": ["sales"]}


@pytest.mark.parametrize(
    ("secret", "write"),
    [
        ({"subject": "floor"}, {"text": "Wants 5% off", "subject": "floor"}),
        ({"subject": "floor", "mode": "add"}, {"text": "Wants 5% off", "subject": "floor"}),
        ({"key": "k"}, {"text": "Wants 5% off", "key": "k"}),
        ({}, {"text": ALLERGY}),
        ({}, {"text": PARAPHRASE, "mode": "auto"}),
    ],
)
def test_a_clash_with_what_the_writer_cannot_read_is_for_staff_alone(sales, chat, admin, secret, write):
    hidden = sales.stored(ALLERGY, **secret, **SALES)
    reply = chat.write(**write).json()
    assert (reply["outcome"], reply["replaced"], reply["conflicts"]) == ("claimed", [], [])
    claim = row_of(reply["memory"])
    assert chat.post(f"/memories/{claim.pk}/confirm", owner="ana").status_code == 409
    assert not bulk_approve(admin, {claim.pk: stamp(claim)}).decided
    assert (believed(sales), row_of(hidden).repeats, claim.queued) == ([ALLERGY], 0, True)
    approve_claim(admin, claim.pk, seen=stamp(claim))
    assert believed(sales) == believed(chat) == [write["text"]]
    assert chat.get(f"/memories/{claim.pk}", owner="ana").json()["supersedes"] is None


@pytest.mark.parametrize("action", [TriageAction.ACCEPT, TriageAction.ASK, TriageAction.KEEP])
@pytest.mark.parametrize(("old", "new"), [(["sales"], None), (None, ["chat"]), (["sales"], ["sales"])])
def test_no_triage_rule_settles_it(sales, chat, action, old, new):
    use_rules(triage_rule(subjects=("drink",)))
    sales.stored("Likes tea", "agent", subject="drink", run="r", audience=old)
    assert believed(sales) == ["Likes tea"]
    use_rules(triage_rule(action, subjects=("drink",)))
    claim = row_of(chat.stored("Likes coffee", "agent", subject="drink", run="r", audience=new))
    assert (claim.status, claim.queued) == ("claimed", True)
    assert "other_readers" in TriageRecord.objects.get(memory=claim).barriers


def test_a_hidden_claim_neither_holds_up_a_write_nor_is_closed_by_it(sales, chat):
    claim = sales.stored("Wants 15% off", "email", subject="floor", **SALES)
    assert chat.write("Wants 5% off", subject="floor").json()["outcome"] == "stored"
    assert row_of(claim).status == "claimed"


@pytest.mark.parametrize(
    "write", [{"text": "Lives in Bergen", "subject": "town"}, {"text": "Moved to Bergen", "mode": "auto"}]
)
def test_a_narrower_write_takes_no_fact_from_the_others(sales, chat, write):
    fact = chat.stored("Lives in Oslo", subject="town")
    assert sales.write(**write, **SALES).json()["outcome"] == "claimed"
    assert chat.get("/memories", owner="ana", status="all").json()["items"] == [fact]


def test_a_narrower_write_leaves_nothing_on_a_wider_row(sales, chat):
    fact = chat.stored(ALLERGY)
    same = sales.write(ALLERGY, metadata={"deal": 1}, expires_at="2099-01-01T00:00:00Z", **SALES).json()
    assert (same["outcome"], same["memory"]) == ("repeated", fact)
    assert "more readers" in same["notices"][0]
    assert sales.stored(PARAPHRASE, mode="auto", **SALES)["audience"] == ["sales"]
    assert not Repeat.objects.exists()


@pytest.mark.parametrize("mode", ["auto", "add"])
def test_a_hidden_copy_does_not_keep_a_fact_from_being_confirmed_again(sales, chat, mode):
    fact = chat.stored(ALLERGY, mode="add")
    sales.stored(PARAPHRASE, mode="add", **SALES)
    assert believed(sales) == [ALLERGY, PARAPHRASE]
    for api in (chat, sales):
        again = api.stored(ALLERGY, mode=mode)
        assert (again["id"], again["confirmed_at"] > fact["confirmed_at"]) == (fact["id"], True)
        fact = again


@pytest.mark.parametrize("source", ["user", "agent"])
@pytest.mark.parametrize("fields", [{}, {"subject": "floor"}, {"mode": "auto"}, {"key": "k"}])
def test_a_writer_outside_its_audience_can_say_the_same_again(sales, chat, admin, source, fields):
    set_agent_audience(admin, chat.key.agent, ["sales"])
    chat.stored("Wants 15% off", source, **fields)
    again = chat.write("Wants 15% off", source, **fields).json()
    assert (again["outcome"], again["memory"]) == ("repeated", None)
    assert "not in the audience" in again["notices"][0]
    assert (Memory.objects.count(), Repeat.objects.count()) == (1, 0)


def test_its_changes_wait_for_staff_once_each(sales, billing, chat):
    def outcome(api, text):
        return api.write(text, subject="floor", **SALES).json()["outcome"]

    said = [outcome(chat, f"Wants {n}% off") for n in (15, 12, 12, 15)]
    assert said == ["stored", "claimed", "repeated", "claimed"]
    assert outcome(billing, "Wants 15% off") == "claimed"


def test_an_index_line_stays_hidden_when_another_page_takes_its_path(sales, chat):
    def index(api):
        return api.get("/context", owner="ana").json()["index"]["text"]

    secret, public = "- [Deal](deal.md) floor is 15%", "- [Deal](deal.md)"
    put_page(sales, "deal.md", "15%", **SALES)
    put_page(sales, "MEMORY.md", f"# Notes\n{secret}\n")
    command = {"command": "delete", "path": "/memories/deal.md"}
    sales.post("/memory-tool", owner="ana", run="pages", source=USER, input=command)
    put_page(chat, "deal.md", "Asked about the spring deal")
    assert index(chat) == "# Notes"
    put_page(chat, "MEMORY.md", f"# Notes\n{public}\n")
    assert (index(chat), index(sales)) == (f"# Notes\n{public}", f"# Notes\n{secret}\n{public}")
    assert "15%" not in b"".join(chat.get("/export", owner="ana")).decode()


def test_an_index_line_comes_back_with_its_page(sales, chat, admin):
    put_page(sales, "deal.md", "15%", **SALES)
    put_page(sales, "MEMORY.md", "- [Deal](deal.md)\n")
    change_readers(admin, row_of(put_page(sales, "deal.md", "Agreed").json()["memory"]), [])
    assert believed(chat) == ["- [Deal](deal.md)\n", "Agreed"]


def test_a_page_is_not_merged_into_a_draft_for_other_agents(sales, chat, admin):
    put_page(sales, "deal.md", "15%\n", **SALES)
    draft = row_of(put_page(chat, "deal.md", "Asked\n", audience=["chat"]).json()["memory"])
    with pytest.raises(Conflict, match="read both"):
        approve_claim(admin, draft.pk, seen=stamp(draft), rewording=Rewording("15%\nAsked\n"))
    assert (believed(sales), believed(chat)) == (["15%\n"], [])


def test_restoring_a_version_shows_its_text_to_nobody_new(sales, admin):
    old = row_of(put_page(sales, "deal.md", "15%", **SALES).json()["memory"])
    new = put_page(sales, "deal.md", "Agreed", audience=[]).json()["memory"]
    with pytest.raises(Conflict, match="fewer readers"):
        restore_version(admin, old, new["id"])


def test_a_new_version_keeps_the_readers_unless_it_names_others(sales, chat, admin):
    def readers(shown):
        return shown["audience"], shown["internal"]

    first = sales.stored(
        "Wants 20% off", subject="floor", audience=["sales", " billing", "sales"], internal=True
    )
    kept = (["billing", "sales"], True)
    assert readers(sales.stored("Wants 15% off", supersedes=first["id"])) == kept
    assert readers(sales.stored("Wants 12% off", "agent", subject="floor")) == kept
    assert readers(sales.stored("Wants 10% off", subject="floor")) == kept
    assert readers(sales.stored("Pays in full", subject="floor", audience=[], internal=False)) == (
        None,
        False,
    )
    assert [m["text"] for m in chat.get("/memories", owner="ana", status="all").json()["items"]] == [
        "Pays in full"
    ]
    put_page(sales, "deal.md", "15%", **SALES)
    for command in (
        {"command": "str_replace", "path": "/memories/deal.md", "old_str": "15", "new_str": "10"},
        {"command": "rename", "old_path": "/memories/deal.md", "new_path": "/memories/old.md"},
    ):
        sales.post("/memory-tool", owner="ana", run="pages", source=USER, input=command)
    assert [m["audience"] for m in sales.get("/pages", owner="ana").json()["items"]] == [["sales"]]
    note = sales.stored("Ask for 8%", kind="working", task="t", **SALES)
    assert promote_note(admin, note["id"])[0].memory.audience == ["sales"]


def test_an_agents_default_is_for_everything_that_it_writes(sales, chat, admin, reader):
    set_agent_audience(admin, sales.key.agent, ["sales"])
    sales.stored("Wants 15% off")
    put_page(sales, "deal.md", "15%")
    mcp(sales, "remember", text="Wants 12% off", audience=["sales", "chat"])
    sales.post("/conversations", owner="ana", messages=[user(BEES[0])])
    read()
    assert list(Memory.objects.values_list("audience", flat=True)) == [["sales"]] * 4
    assert chat.post("/transcripts/search", owner="ana", query="bees").json()["events"] == []
    assert sales.stored("Likes tea", audience=[])["audience"] is None


def test_mcp_and_mem0_take_both(sales):
    mcp(sales, "remember", text="One", audience='["sales"]', internal=True)
    headers = {"X-Memadmin-Audience": "sales", "X-Memadmin-Internal": "true"}
    mcp(sales, "memory", headers, command="create", path="/memories/a.md", file_text="Two")
    body = {"user_id": "ana", "messages": "Three", "infer": False, "internal": True, **SALES}
    sales.client.post("/mem0/v3/memories/add/", body, "application/json")
    assert list(Memory.objects.values_list("audience", "internal")) == [(["sales"], True)] * 3


@pytest.mark.parametrize("audience", ["sales", [""], [1], ["a\x00"], ["x" * 256], [*map(str, range(51))]])
def test_a_bad_audience_is_refused(sales, audience):
    response = sales.write("Wants 15% off", audience=audience)
    assert (response.status_code, Memory.objects.count()) == (422, 0)
    assert "audience" in response.json()["detail"]


def test_names_match_exactly_and_a_mistake_is_pointed_out(sales):
    reply = sales.write("Wants 15% off", audience=["Sales", "sale%", '"sales"']).json()
    assert ["No agent has this name" in reply["notices"][0], "cannot read back" in reply["notices"][1]] == [
        True
    ] * 2
    assert believed(sales) == sales.recalled("wants") == []


def test_staff_narrow_every_version_and_widen_only_one(sales, chat, admin):
    def history():
        return [m["text"] for m in chat.get("/memories", owner="ana", status="all").json()["items"]]

    sales.stored("Wants 20% off", subject="floor")
    fact = row_of(sales.stored("Wants 15% off", subject="floor"))
    undo_operation(admin, [change_readers(admin, fact, ["sales"])])
    assert history() == ["Wants 15% off", "Wants 20% off"]
    change_readers(admin, fact, ["sales"])
    assert history() == []
    change_readers(admin, fact, [])
    assert history() == ["Wants 15% off"]


def test_narrowing_takes_away_the_mark_and_the_saved_reply_that_tell_of_it(chat, admin):
    def send():
        body = {"owner": "ana", "text": "Has a flat in Bath", "source": USER}
        return chat.client.post(
            "/api/v1/memories", body, "application/json", headers={"Idempotency-Key": "k"}
        )

    older, newer = mark(admin, row_of(chat.stored("Lives in Leeds")), row_of(send().json()["memory"]))
    operation = change_readers(admin, newer, ["sales"])
    assert chat.get("/context", owner="ana").json()["index"]["text"] == "- Lives in Leeds"
    assert send().status_code == 409
    assert mark(admin, older, newer)[0].outdated_by_id is None
    undo_operation(admin, [operation])
    assert Memory.objects.get(pk=older.pk).outdated_by_id == newer.pk


def test_a_synced_folder_loses_a_page_that_is_narrowed_and_keeps_its_index_line_safe(sales, chat, admin):
    def sync(name, **fields):
        path = f"/memories/{name}"
        return chat.post("/sync/file", owner="ana", folder="f", source=USER, path=path, **fields).json()

    page = row_of(put_page(sales, "deal.md", "15%\n").json()["memory"])
    put_page(sales, "MEMORY.md", "# Notes\n- [Deal](deal.md) 15%\n")
    base = sync("deal.md")["base"]
    change_readers(admin, page, ["sales"])
    assert sync("deal.md", text="15%\n", base=base, edited=False)["action"] == "remove"
    assert sync("deal.md", text="15%\nMine\n", base=base)["action"] == "hold"
    index = sync("MEMORY.md")
    assert index["text"] == "# Notes\n"
    sync("MEMORY.md", text="# All notes\n", base=index["base"])
    assert believed(sales) == ["# All notes\n- [Deal](deal.md) 15%\n", "15%\n"]


def test_an_internal_claim_is_never_put_to_the_customer(sales, admin):
    use_rules(triage_rule("ask"))
    claim = row_of(sales.stored("Likes tea", "agent", run="r", internal=True))
    assert claim.queued
    with pytest.raises(Invalid, match="internal"):
        ask_customer(admin, claim.pk)


def test_a_customer_cannot_confirm_away_an_internal_note(sales):
    note = row_of(sales.stored("Wants 15% off", subject="floor", internal=True))
    claim = row_of(sales.stored("Wants 5% off", "agent", subject="floor", internal=False))
    browser = sign_in_owner(Client(), note.owner)
    assert "Yes, confirm" not in browser.get("/me/").text
    assert browser.post(f"/me/memories/{claim.pk}/confirm/", {"seen": stamp(claim)}).status_code == 409


def test_upkeep_offers_no_fix_that_would_take_a_fact_from_an_agent(sales, chat):
    chat.stored(ALLERGY)
    sales.stored(PARAPHRASE, **SALES)
    sales.stored(ALLERGY, subject="health", **SALES)
    put_page(chat, "a.md", "Same")
    put_page(sales, "b.md", "Same", **SALES)
    lint()
    public = {str(pk) for pk in Memory.objects.filter(audience__isnull=True).values_list("pk", flat=True)}
    assert not public & {edit["memory"] for finding in Finding.objects.all() for edit in finding.edits}


@pytest.mark.parametrize("readers", [SALES, {"internal": True}])
def test_dreaming_is_shown_only_what_everyone_may_read(sales, model, readers):
    sales.stored("Likes tea")
    sales.stored("Has a dog")
    sales.stored("The floor is 15%", run="deal", **readers)
    sales.post("/transcripts", owner="ana", run="deal", events=[{"role": "user", "text": "My floor"}])
    dream()
    assert ("Likes tea" in model.prompt, "floor" in model.prompt) == (True, False)
