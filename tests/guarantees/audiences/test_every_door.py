"""A marked secret is planted in every kind of row, and then every call is made by somebody who may not read it."""

import json
import re
from functools import partial
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.test import Client
from django.urls import reverse

from memadmin.mcp.tools import TOOLS
from memadmin.models import Memory, Owner
from memadmin.privacy.export import export_owner
from memadmin.web.portal import urls as portal_urls
from tests.fixtures.audiences import USER, mcp, put_page, row_of
from tests.fixtures.conversations import noting, read, user
from tests.fixtures.portal import hidden_fields, sign_in_owner
from tests.fixtures.privacy import columns_holding, ledger_put_back
from tests.fixtures.upkeep import lint
from tests.guarantees.routes import KEYS
from tests.guarantees.test_routes import ROWS

MARK = "zqfloor"
QUERY = "discount price deal offer notes"
ANA, RUN = {"owner": "ana"}, {"owner": "ana", "run": "other", "source": USER}
# They neither read an owner's memories and transcripts, nor write any.
WITHOUT_MEMORIES = {
    *("api:openapi-json", "api:openapi-view", "api:api-root", "mem0:api-root", "mem0:ping"),
    *("api:propose_rule", "api:get_proposal", "api:put_owner", "api:create_portal_link", "api:get_erasure"),
    *("api:list_procedures", "api:get_procedure", "list_procedures", "get_procedure"),
    "api:acknowledge_erasures",
}
# They act on the whole person, whoever may read what, and give only a receipt.
FOR_THE_WHOLE_OWNER = {"api:erase_owner", "api:merge_owners", "mem0:delete_users"}


def plant(api, reader, **readers):
    """Everything that is secret has the mark, and lies beside something that is not."""
    api.stored("Asked for a discount", subject="history", run="open")
    put_page(api, "open.md", "Discount notes for all\n")
    put_page(api, "MEMORY.md", f"- [Open](open.md)\n- [Deal](deal.md) discount {MARK}\n")
    said = {"run": "secret", "evidence": MARK, "metadata": {"note": MARK}, **readers}
    api.stored(f"Will accept a 20% discount {MARK}", subject="floor", **said)
    fact = api.stored(f"Will accept a 15% discount {MARK}", subject="floor", **said)
    api.stored(fact["text"], {"type": "user", "ref": MARK}, subject="floor", **said)
    api.stored("Asked for a discount", subject="history", **said)
    api.stored(f"Asked for a discount {MARK}", mode="add", **said)
    claim = api.stored(f"Has another offer {MARK}", "agent", **said)
    api.stored(f"Asked for more {MARK}", "agent", subject="history", **said)
    api.stored(f"Haggled over the price {MARK}", kind="episodic", **said)
    api.stored(f"Deal notes {MARK}", kind="working", task="deal", subject="state", **said)
    api.stored("Lives in Oslo", mode="auto", **said)
    api.put("/values", key="deal", value={"price": MARK}, source=USER, **ANA, **readers)
    api.put("/values", key=f"deal {MARK}", value={"price": 1}, source=USER, **ANA, **readers)
    page = put_page(api, "deal.md", f"Discount {MARK}, see [[open]]\n", **readers).json()["memory"]
    put_page(api, f"private/{MARK}.md", "See [[open]] and [[nowhere]]\n", **readers)
    event = {"role": "system", "text": f"Asked for a discount, {MARK}"}
    api.post("/transcripts", run="said", events=[event], **ANA, **readers)
    api.post("/transcripts", run="secret", events=[event | {"role": "user"}], **ANA)
    api.get("/context", run="given", **ANA)
    api.post("/transcripts", run="given", events=[event], **ANA)
    api.post("/feedback", run="given", outcome="bad", comment=f"It told them {MARK}", **ANA)
    reader.script = noting((f"my price is {MARK}", f"Their price is {MARK}"))
    talk = api.post("/conversations", messages=[user(f"Well, my price is {MARK}")], **ANA, **readers).json()
    read()
    lint()
    rows = Memory.objects.filter(internal=True) | Memory.objects.filter(audience__isnull=False)
    assert rows.filter(text=f"Their price is {MARK}").exists()
    return SimpleNamespace(fact=fact, claim=claim, page=page, talk=talk["id"], rows=list(rows))


def calls_for(secret):
    """For each route: a method, the URL's arguments and the fields. None of them sends the mark."""
    fact, claim = {"memory_id": secret.fact["id"]}, {"memory_id": secret.claim["id"]}
    chain = {"memory_id": str(row_of(secret.fact).chain)}
    public = {"memory_id": str(Memory.objects.get(text="Asked for a discount", status="active").pk)}
    by_id, mine = (fact, claim, {"memory_id": secret.page["id"]}), {"filters": {"user_id": "ana"}}
    writes = [
        {"text": "Wants 5% off", "subject": "floor"},
        {"text": "Wants 5% off", "subject": "floor", "source": {"type": "agent"}},
        {"text": "Wants 5% off", "subject": "floor", "mode": "add"},
        {"text": "Wants 5% off", "supersedes": secret.fact["id"]},
        {"text": "Asked for nothing", "subject": "history"},
        {"text": "Other notes", "kind": "working", "task": "deal", "subject": "state"},
        *({"text": "Lives in Oslo", "mode": mode} for mode in ("replace", "add", "auto")),
        *({"text": text, "mode": "auto"} for text in ("Moved to Bergen", "The customer lives in Oslo")),
    ]
    commands = [
        *(
            {"command": "view", "path": f"/memories{name}"}
            for name in ("", "/deal.md", "/MEMORY.md", "/private")
        ),
        *(
            {"command": "create", "path": f"/memories/{name}", "file_text": "x"}
            for name in ("deal.md", "private")
        ),
        {"command": "str_replace", "path": "/memories/MEMORY.md", "old_str": "Open", "new_str": "All"},
        {"command": "insert", "path": "/memories/deal.md", "insert_line": 0, "insert_text": "x"},
        *({"command": "delete", "path": f"/memories/{name}"} for name in ("deal.md", "private")),
        *(
            {"command": "rename", "old_path": f"/memories/{old}", "new_path": f"/memories/{new}"}
            for old, new in (("deal.md", "mine.md"), ("open.md", "deal.md"), ("open.md", "moved.md"))
        ),
    ]
    folder, base = {"folder": "f", "source": USER, **ANA}, f"{row_of(secret.page).pk.hex}.{'0' * 32}.1.1"

    def each(method, *bodies):
        return [(method, {}, body) for body in bodies]

    return {
        "api:write_memory": each("POST", *(RUN | write for write in writes)),
        "api:write_memories": each("POST", ANA | {"writes": [RUN | write for write in writes]}),
        "api:list_memories": each("GET", *(ANA | {"status": s} for s in ("active", "superseded", "all"))),
        "api:get_memory": [("GET", ids, ANA) for ids in by_id],
        "api:confirm_claim": [("POST", claim, ANA)],
        "api:deny_claim": [("POST", claim, ANA)],
        "api:retract_memory": [("POST", ids, ANA) for ids in by_id],
        "api:erase_memory": [("DELETE", ids, ANA | {"everywhere": "true"}) for ids in (*by_id, public)],
        "api:recall": each("POST", ANA | {"query": QUERY, "limit": 100}),
        "api:get_context": each("GET", ANA | {"task": "deal"}),
        "api:end_task": each("POST", ANA | {"task": "deal"}),
        "api:put_value": each("PUT", RUN | {"key": "deal", "value": {"price": 2}}),
        "api:get_value": each("GET", ANA | {"key": "deal"}),
        "api:delete_value": each("DELETE", ANA | {"key": "deal"}),
        "api:search_values": each("POST", ANA, ANA | {"query": QUERY}),
        "api:list_keys": each("GET", ANA),
        "api:run_memory_tool": each("POST", *(RUN | {"input": command} for command in commands)),
        "api:list_pages": each("GET", ANA),
        "api:put_page": each(
            "PUT",
            *(RUN | {"path": f"/memories/{name}", "text": "x\n" * 300} for name in ("deal.md", "MEMORY.md")),
        ),
        "api:list_revisions": each("POST", folder),
        "api:sync_file": each(
            "POST",
            *(folder | {"path": f"/memories/{name}"} for name in ("deal.md", "MEMORY.md")),
            folder | {"path": "/memories/deal.md", "text": "x"},
            folder | {"path": "/memories/deal.md", "text": "x", "base": base, "edited": False},
            folder | {"path": "/memories/deal.md", "base": base},
        ),
        "api:append_transcript": each(
            "POST", ANA | {"run": "secret", "events": [{"role": "user", "text": "x"}]}
        ),
        "api:search_transcripts": each("POST", ANA | {"query": QUERY}),
        "api:add_conversation": each("POST", ANA | {"messages": [user("I live in Oslo")]}),
        "api:get_conversation": [("GET", {"id": secret.talk}, {})],
        "api:export_owner": each("GET", ANA),
        "api:send_feedback": each(
            "POST",
            ANA | {"run": "given", "outcome": "bad"},
            ANA | {"run": "x", "outcome": "bad", "memories": [fact["memory_id"]]},
        ),
        "mem0:add": each("POST", {"user_id": "ana", "infer": False, "messages": "Lives in Oslo"}),
        "mem0:event": [("GET", {"event_id": secret.talk}, {})],
        "mem0:search": each("POST", mine | {"query": QUERY}),
        "mem0:get_all": each("POST", mine),
        "mem0:get": [("GET", ids, {}) for ids in (fact, chain)],
        "mem0:history": [("GET", ids, {}) for ids in (fact, chain, public)],
        "mem0:update": [("PUT", chain, {"text": "Wants 5% off"}), ("PUT", chain, {"metadata": {"a": 1}})],
        "mem0:delete": [("DELETE", ids, {}) for ids in (chain, public)],
        "mem0:delete_all": each("DELETE", {"user_id": "ana", "run_id": "secret"}),
        "mem0:feedback": each("POST", chain | {"feedback": "NEGATIVE"}),
        "mem0:users": each("GET", {}),
        "remember": [write for write in writes if not write.keys() & {"source", "task"}],
        "recall": [{"query": QUERY}],
        "get_context": [{}],
        "memory": commands,
        "propose_rule": [{"append": "Be brief.", "reason": "They asked."}],
    }


def send(api, name, call):
    if name in TOOLS:
        return mcp(api, name, {"X-Memadmin-Task": "deal", "X-Memadmin-Source": "user"}, **call)
    method, arguments, fields = call
    url = reverse(name, kwargs=arguments)
    if method in ("GET", "DELETE"):
        return api.client.generic(method, url, query_params=fields)
    return api.client.generic(method, url, json.dumps(fields), "application/json")


def stored(rows):
    columns = ("pk", "status", "text", "repeats", "audience", "internal", "restricted")
    return list(Memory.objects.filter(pk__in=[row.pk for row in rows]).order_by("pk").values_list(*columns))


def attempt(secret, act):
    """The reply's status and text, and whether the secret rows are as they were. It is then rolled back."""
    with ledger_put_back(), transaction.atomic():
        before = stored(secret.rows)
        response = act()
        text, is_kept = b"".join(response).decode(), stored(secret.rows) == before
        transaction.set_rollback(True)
    return response.status_code, text, is_kept


def traces(secret, text, sent=""):
    ids = {form for row in secret.rows for form in (str(row.pk), row.pk.hex)}
    return [word for word in (MARK, *ids) if word in text and word not in sent]


def test_no_call_gives_another_key_the_secret_or_changes_it(sales, chat, reader):
    secret = plant(sales, reader, audience=["sales"])
    calls = calls_for(secret)
    for_keys = {row.route for row in ROWS if row.allowed & KEYS and re.match("api:|mem0:", row.route)}
    assert (for_keys | set(TOOLS)) - WITHOUT_MEMORIES - FOR_THE_WHOLE_OWNER == set(calls), (
        "Add it to this sweep."
    )
    gives_the_secret = set()
    for name, listed in calls.items():
        for call in listed:
            status, text, is_kept = attempt(secret, partial(send, chat, name, call))
            assert status in (200, 201, 202, 404, 409), (name, call, text)
            assert (traces(secret, text, str(call)), is_kept) == ([], True), (name, call, text)
            if name not in gives_the_secret and traces(
                secret, attempt(secret, partial(send, sales, name, call))[1], str(call)
            ):
                gives_the_secret.add(name)
    # The sweep can fail: these are all that give nothing of it to its own audience either.
    assert set(calls) - gives_the_secret == {
        *(
            "api:erase_memory",
            "api:end_task",
            "api:delete_value",
            "api:append_transcript",
            "api:add_conversation",
        ),
        *(
            "api:send_feedback",
            "mem0:delete",
            "mem0:delete_all",
            "mem0:feedback",
            "mem0:users",
            "propose_rule",
        ),
    }


def test_no_total_counts_it(sales, chat, reader):
    plant(sales, reader, audience=["sales"])
    listed = chat.get("/memories", limit=1, status="all", **ANA).json()
    assert listed["total"] == 3
    assert chat.get("/context", **ANA).json()["index"]["lines_total"] == 2
    assert chat.client.get(reverse("mem0:users")).json()["results"][0]["total_memories"] == 1
    [fact] = chat.post("/recall", query="asked", **ANA).json()["memories"]
    assert fact["repeats"] == 0


def test_no_page_of_the_portal_shows_an_internal_note_or_changes_it(sales, reader, admin):
    secret = plant(sales, reader, internal=True)
    sales.stored("Wants 5% off", "agent", subject="floor", internal=False)
    sales.stored("Moved to Bergen", "agent", mode="auto", internal=False)
    browser = sign_in_owner(Client(), Owner.objects.get())
    ids = [
        secret.fact["id"],
        secret.claim["id"],
        *Memory.objects.filter(internal=False).values_list("pk", flat=True),
    ]
    urls = [f"{reverse('portal')}?q=discount", *(f"{reverse('portal_delete')}?id={pk}" for pk in ids)]
    for pattern in portal_urls.urlpatterns:
        if "memory_id" in pattern.pattern.converters:
            urls += [reverse(pattern.name, args=[pk]) for pk in ids]
        elif not pattern.pattern.converters and pattern.name != "portal_leave":
            urls.append(reverse(pattern.name))
    for url in urls:
        page = browser.get(re.sub(r"(?<=/memories/.{37}).+", "", url))
        form = {} if page.streaming else hidden_fields(page)
        form |= {"text": "Something else", "answer": "newer", "everywhere": "on"}
        acts = [partial(browser.get, url)]
        acts += [] if url == reverse("portal_erase") else [partial(browser.post, url, form, follow=True)]
        for act in acts:
            status, text, is_kept = attempt(secret, act)
            assert (traces(secret, text, url), is_kept, status < 500) == ([], True, True), url
    for name in ("portal", "portal_more", "portal_choices", "portal_copy", "portal_json"):
        assert "nternal notes about you" in b"".join(browser.get(reverse(name))).decode()
    exported = {row["id"] for row in export_owner(admin, "ana")["memories"] if row["internal"]}
    assert exported == {str(row.pk) for row in secret.rows}
    browser.post(reverse("portal_erase"), hidden_fields(browser.get(reverse("portal_erase"))))
    assert not [column for column in columns_holding(MARK) if "_fts_" not in column]


@pytest.mark.parametrize("readers", [{}, {"audience": ["sales"]}])
def test_the_portal_speaks_of_no_internal_notes_if_there_are_none(sales, readers):
    sales.stored("Likes tea", **readers)
    page = sign_in_owner(Client(), Owner.objects.get()).get(reverse("portal")).text
    assert "Likes tea" in page
    assert "internal notes" not in page
