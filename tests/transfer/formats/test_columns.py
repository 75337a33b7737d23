"""Which column is what, and the fields that change what a row means."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from memadmin.core.errors import Invalid
from memadmin.models import Memory
from tests.fixtures.imports import held, json_lines, zipped
from tests.fixtures.memories import remember

VECTOR = [number / 977 for number in range(768)]


def row(**fields):
    return {"owner": "ana", "text": "Runs"} | fields


@pytest.mark.parametrize("name", ["userId", "USER-ID", "User Id", "owner_id"])
def test_a_name_is_matched_whatever_its_case_and_separators(load, name):
    report = load([{name: user, "Memory": "Runs"} for user in ("u1", "u2")], owner="ana")
    assert (list(report.owners), report.mapping["owner"]) == (["u1", "u2"], [name])


@pytest.mark.parametrize("owner", ["ana", ""])
@pytest.mark.parametrize(
    "name", ["customer_id", "Patient", "accountNumber", "E-Mail", "group_id", "Kunde", "humanId", "user_hash"]
)
def test_an_unknown_column_that_looks_like_an_owner_stops_the_import(load, name, owner):
    table = f"{name},text\nc1,Has asthma\nc2,Is in debt\n"
    with pytest.raises(Invalid, match=f"“{name}”.*--owner-column"):
        load(table, owner=owner)
    assert held() == []
    assert list(load(table, owner_column=name).owners) == ["c1", "c2"]


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ([{"memory": "Runs", "metadata": {"user_id": user}} for user in ("u1", "u2")], "metadata.user_id"),
        ({user: [{"memory": "Runs"}] for user in ("u1", "u2")}, "list"),
    ],
)
def test_an_owner_is_noticed_wherever_it_stands(load, content, column):
    with pytest.raises(Invalid, match=f"“{column}”"):
        load(content, owner="ana")
    assert list(load(content, owner_column=column).owners) == ["u1", "u2"]


@pytest.mark.parametrize("name", ["actor_id", "author", "Speaker", "orgId"])
def test_a_column_that_may_be_a_person_stops_it_only_if_it_varies(load, name):
    with pytest.raises(Invalid, match=f"“{name}”.*--owner-column"):
        load(f"{name},text\nc1,Has asthma\nc2,Is in debt\n", owner="ana")
    assert load(f"{name},text\nc1,Has asthma\nc1,Is in debt\n", owner="ana").warnings == []
    assert load(f"owner,{name},text\nbo,c1,Has asthma\nbo,c2,Is in debt\n").warnings == []


def test_a_list_of_users_stops_it(load):
    with pytest.raises(Invalid, match="“userIds”"):
        load([{"memory": "Runs", "userIds": [user]} for user in ("u1", "u2")], owner="ana")


def test_an_unknown_id_that_varies_under_one_given_owner_is_pointed_out(load):
    [warning] = load("rider_id,message_id,text\nr1,m1,Has asthma\nr2,m2,Is in debt\n", owner="ana").warnings
    assert "differ in “rider_id”" in warning


def test_an_entitys_own_id_address_and_odd_date_cost_nothing(load):
    entity = {"type": "entity", "entityType": "person", "observations": ["Runs"], "createdAt": "last week"}
    lines = [entity | {"name": name, "entityId": name, "email": f"{name}@example.com"} for name in "AB"]
    assert load(json_lines(lines), owner="ana").counts == {"claimed": 2}
    with pytest.raises(Invalid, match="“tenant”"):
        load(json_lines(entity | {"name": name, "tenant": name} for name in "AB"), owner="ana")


def test_the_account_on_mem0s_platform_is_not_the_owner(load):
    rows = [{"memory": "Runs", "user_id": user, "owner": "acme", "organization": "Acme"} for user in "ab"]
    report = load({"results": rows})
    assert (report.format, list(report.owners), report.warnings) == ("mem0", ["a", "b"], [])


def test_a_letta_blocks_own_name_does_not_stop_it(load):
    blocks = [{"label": label, "value": "Runs", "name": label, "entity_id": label} for label in "ab"]
    assert load({"agents": [], "blocks": blocks}, owner="ana").counts == {"claimed": 2}


def test_a_langgraph_namespace_of_users_is_pointed_out(load):
    rows = [{"namespace": ["users"], "key": user, "value": {"diet": user}} for user in "ab"]
    assert "different people" in load(rows, dry_run=True).warnings[0]
    report = load(rows, owner_column="key")
    assert (list(report.owners), report.warnings) == (["a", "b"], [])


def test_joined_lists_of_two_people_are_refused(load):
    with pytest.raises(Invalid, match="several people"):
        load(json_lines({"memories": [{"memory": "Runs"}], "user_id": user} for user in "ab"), owner="ana")


def test_a_cell_that_says_fact_is_not_taken_for_the_header(load):
    with pytest.raises(Invalid, match="“Client”, “Remark”, “Type”"):
        load("Client,Remark,Type\nc1,Runs,fact\nc2,Swims,fact\n", owner="ana")


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", ["results", "points"])
def test_rows_are_found_inside_a_replys_envelope(load, name, indent):
    assert load(json.dumps({"ok": 1, "data": {name: [row(), row(owner="bo")]}}, indent=indent)).added == 2


def test_a_list_that_is_not_read_is_named(load):
    [warning] = load({"memories": [row()], "episodes": [row(text="Rang")]}).warnings
    assert "“episodes”" in warning


def test_entities_under_their_names_are_read(load):
    relations = [{"from": "A", "to": "B", "relationType": "knows"}]
    load({"entities": {"A": {"observations": ["Runs"]}}, "relations": relations}, owner="ana")
    assert Memory.objects.get().text.endswith("- Runs\n- knows [[B]]\n")


def test_other_columns_do_not_stop_it(load):
    table = (
        "text,agent_id,user_agent,account_type,uuid,customer,is_member\nRuns,a1,Firefox,gold,u-1,ana,TRUE\n"
    )
    assert load(table, owner="ana").counts == {"claimed": 1}


@pytest.mark.parametrize(
    ("header", "options"),
    [("x,text,user_id", {"owner_column": "none", "owner": "ana"}), ("owner,text,client", {})],
)
def test_people_who_end_up_together_are_pointed_out(load, header, options):
    [warning] = load(f"{header}\nana,Runs,c1\nana,Swims,c2\n", **options).warnings
    assert "differ in" in warning


def test_flags_map_a_format_that_we_have_never_seen(db, tmp_path):
    rows = [
        {
            "p": {
                "who": "u1",
                "say": "Oslo",
                "on": "city",
                "at": "2025-03-02",
                "is": "ok",
                "till": "2060-01-01",
            }
        },
        {"p": {"who": "u2", "say": "Rome", "on": "city", "at": "2025-03-02", "is": "withdrawn"}},
    ]
    (path := tmp_path / "dump.json").write_text(json.dumps({"points": rows}))
    names = {"owner": "who", "text": "say", "subject": "on", "date": "at", "status": "is", "expiry": "till"}
    flags = [f"--{part}-column=p.{name}" for part, name in names.items()]
    call_command("import", path, "--trust", *flags, stdout=(said := StringIO()))
    assert "Columns: owner: p.who; text: p.say" in said.getvalue()
    assert held() == [("u1", "Oslo", "active"), ("u2", "Rome", "retracted")]
    memory = Memory.objects.get(text="Oslo")
    assert (memory.subject, memory.observed_at.year, memory.expires_at.year) == ("city", 2025, 2060)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "“owner”, “Remark” holds the text .--text-column"),
        ({"text_column": "remark", "date_column": "when"}, "no column called “when”"),
    ],
)
def test_a_missing_column_is_named_with_those_that_there_are(load, options, message):
    with pytest.raises(Invalid, match=message):
        load("owner,Remark\nana,Runs\n", **options)


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize(
    ("mark", "status"),
    [
        ({"expires_at": "2020-01-01"}, "expired"),
        ({"invalid_at": "2024-01-01T00:00:00Z", "expired_at": None}, "expired"),
        ({"validUntil": 1600000000}, "expired"),
        ({"t_invalid": "2020-01-01"}, "expired"),
        ({"effectiveTo": "2020-01-01"}, "expired"),
        ({"ended": True}, "expired"),
        ({"retired_at": "2020-01-01"}, "retracted"),
        ({"status": "Retracted"}, "retracted"),
        ({"metadata": {"state": "archived"}}, "retracted"),
        ({"is_active": False}, "retracted"),
        ({"status": "active", "archivedAt": "2025-01-01"}, "retracted"),
        ({"superseded_by": "m7"}, "superseded"),
        ({"isLatest": "FALSE"}, "superseded"),
        ({"status": "pending"}, "claimed"),
        ({"is_deleted": 1}, None),
        ({"event": "DELETE"}, None),
    ],
    ids=str,
)
def test_a_row_that_has_ended_never_becomes_active_nor_replaces_a_fact(load, host, trust, mark, status):
    remember(host, "Swims", subject="sport")
    load([row(subject="sport", **mark)], trust=trust)
    assert held("text", "status") == [*([("Runs", status)] if status else []), ("Swims", "active")]


def test_marks_that_are_not_set_end_nothing(load):
    marks = {"deleted": False, "deleted_at": "NULL", "archived": "0", "active": "yes", "expires": "never"}
    report = load([row(**marks)], trust=True)
    assert (report.counts, report.warnings) == ({"stored": 1}, [])


@pytest.mark.parametrize(
    "field",
    [
        {"status": "gold"},
        {"ttl": 3600},
        {"date": "next week"},
        {"content": "Swims"},
        {"recorded": "2021-03-01"},
    ],
)
def test_a_field_that_may_matter_and_is_not_understood_is_pointed_out(load, field):
    [warning] = load([row(**field)], trust=True).warnings
    assert f"“{next(iter(field))}”" in warning
    assert held("status", "metadata") == [("active", field)]


def test_a_cards_expiry_in_metadata_costs_no_row(load):
    [warning] = load([row(metadata={"expiry": "12/27"})], trust=True).warnings
    assert (held("status", "metadata"), "“metadata.expiry”" in warning) == (
        [("active", {"expiry": "12/27"})],
        True,
    )


@pytest.mark.parametrize(("part", "value"), [("status", "rejected"), ("expiry", "2020-01-01")])
def test_metadata_that_ends_a_row_is_pointed_out(load, part, value):
    rows = [row(metadata={part: value})]
    [warning] = load(rows, dry_run=True).warnings
    assert f"--{part}-column" in warning
    assert load(rows, **{f"{part}_column": "none"}).counts == {"claimed": 1}


def test_a_working_note_with_no_task_is_kept_as_an_episode(load):
    assert "episodes" in load([row(type="working")]).warnings[0]
    assert held("kind") == [("episodic",)]


def test_a_status_column_can_be_turned_off(load):
    assert load([row(status="expired")], trust=True, status_column="none").counts == {"stored": 1}


@pytest.mark.parametrize("field", [{"kind": "episodic"}, {"metadata": {"memoryType": "episodic_memory"}}])
def test_an_episode_stays_one(load, field):
    load([row(**field)])
    assert held("kind") == [("episodic",)]


@pytest.mark.parametrize(
    "content",
    [
        [row(embedding=VECTOR, ticket="7")],
        [row(metadata={"values": VECTOR, "ticket": "7"})],
        f'owner,text,ticket,fact_embedding\nana,Runs,7,"{VECTOR}"\n',
    ],
    ids=range(3),
)
def test_a_vector_is_dropped_and_said_to_be(load, content):
    [warning] = load(content).warnings
    assert (held("metadata"), "vectors" in warning) == ([({"ticket": "7"},)], True)


def test_a_fact_is_not_refused_for_a_large_field(load):
    [warning] = load([row(transcript="la " * 9000, orders=list(range(40)))]).warnings
    assert (held("metadata"), "“transcript”" in warning) == ([({"orders": list(range(40))},)], True)


@pytest.mark.parametrize("around", ["```json\n{}\n```\n", "Here you are:\n\n~~~\n{}\n~~~\nAnything else?"])
def test_json_in_a_code_fence_is_read(load, around):
    report = load(around.format(json.dumps([row(), {"owner": "ana"}], indent=1)))
    assert (held("text"), bool(report.warnings)) == ([("Runs",)], "Here" in around)
    assert report.left_out[0].place == ("line 9" if "Here" in around else "line 7")


def test_a_code_fence_in_a_cell_is_text(load):
    load('owner,text\nana,"Uses\n```\nls\n```"\n')
    assert held("text") == [("Uses\n```\nls\n```",)]


def test_front_matter_with_cr_line_ends_is_read(load):
    page = "---\rdescription: Green tea\rmodified: 2025-03-02\r---\rSencha\r"
    load(zipped({"tea.md": page}), owner="ana")
    memory = Memory.objects.get()
    assert (memory.text, memory.observed_at.year) == (page, 2025)
    assert memory.index_line.endswith("Green tea")
