import json
from datetime import UTC, datetime

import pytest

from memadmin.core.errors import Invalid
from memadmin.models import Memory, Proposal
from tests.fixtures.imports import held, json_lines, left_out, zipped

MARCH = "2025-03-02T09:00:00-08:00"
IN_UTC = datetime(2025, 3, 2, 17, tzinfo=UTC)


def mem0(number, memory, **fields):
    return {
        "id": f"m{number}",
        "memory": memory,
        "user_id": "ana",
        "created_at": MARCH,
        "metadata": None,
    } | fields


RULE = mem0(9, "Greet by first name", metadata={"memory_type": "procedural_memory"})
OPENMEMORY = {
    "memories": [
        {"id": state, "content": f"Is {state}", "state": state, "metadata": {}, "created_at": MARCH}
        for state in ("active", "paused", "archived", "deleted")
    ],
    "user": {"id": "internal", "user_id": "ana"},
}
LANGGRAPH = [
    {"namespace": ["memories", "ana"], "key": "a", "value": {"content": "Likes tea"}, "created_at": MARCH},
    {
        "namespace": ["memories", "bo"],
        "key": "b",
        "value": {"kind": "M", "content": {"content": "Has a cat"}},
    },
    {"namespace": ["memories", "bo"], "key": "c", "value": {"text": "Runs"}},
    {"namespace": ["memories", "bo"], "key": "d", "value": {"food": "pizza"}},
]
GRAPH = [
    {"type": "entity", "name": "Ana Lima", "entityType": "person", "observations": ["Likes tea", "Cycles"]},
    {"type": "entity", "name": "../A/B", "entityType": "company: retail", "observations": []},
    {"type": "relation", "from": "Ana Lima", "to": "../A/B", "relationType": "works_at"},
    {"type": "relation", "from": "Bo", "to": "Ana Lima", "relationType": "knows"},
]
BLOCKS = [
    {"label": "human", "value": "Name: Ana", "description": "About the user"},
    {"label": "human", "value": "Name: Bo"},
]
STORE = {
    "data": [{"type": "memory", "id": "x", "path": "/notes/a.md", "content": "Hi\n", "created_at": MARCH}]
}

SAMPLES = [
    ("mem0", {"results": [mem0(1, "Likes tea"), mem0(2, "Old", replaced_by="m1"), RULE]}),
    ("mem0", [mem0(1, "Likes tea")]),
    ("mem0", json_lines([{"results": [mem0(1, "Likes tea")]}, {"results": [mem0(2, "Runs")]}])),
    ("openmemory", zipped({"memories.json": json.dumps(OPENMEMORY), "memories.jsonl.gz": b"\x1f\x8b"})),
    ("openmemory", OPENMEMORY),
    ("langgraph", LANGGRAPH),
    ("langgraph", json_lines(LANGGRAPH)),
    ("mcp", json_lines(GRAPH)),
    ("mcp", {"entities": GRAPH[:2], "relations": GRAPH[2:]}),
    ("letta", {"agents": [{"name": "desk", "messages": []}], "blocks": BLOCKS}),
    ("letta", {"name": "desk", "core_memory": BLOCKS}),
    ("letta", json.dumps(json.dumps({"blocks": BLOCKS}))),
    ("anthropic", STORE),
    ("csv", "owner,text\nana,Likes tea\n"),
    ("csv", zipped({"export/facts.csv": "owner,text\nana,Likes tea\n"})),
    ("tsv", "owner\ttext\nana\tLikes tea\n"),
    ("jsonl", json_lines([{"Owner": 17, "Text": "Likes tea"}])),
    ("folder", zipped({"memory/MEMORY.md": "- [A](a.md)\n", "memory/a.md": "A\n"})),
]


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize(("name", "content"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_each_format_is_detected_previewed_truly_and_added_once(load, name, content, trust):
    options = {"owner": "ana", "agent": "desk", "trust": trust}
    preview = load(content, dry_run=True, **options)
    assert (held(), Proposal.objects.count()) == ([], 0)
    first = load(content, **options)
    assert first.format == name
    assert first.added == len(held()) + Proposal.objects.count() > 0
    assert preview.as_json() | {"dry_run": False} == first.as_json()
    assert set(held("source_type", "source_ref")) == {("system" if trust else "import", first.source_ref)}
    before = list(Memory.objects.order_by("pk").values())
    assert load(content, **options).added == 0
    assert list(Memory.objects.order_by("pk").values()) == before


def test_mem0_keeps_its_time_id_run_and_unknown_fields(load):
    row = mem0(1, "Likes tea", metadata={"id": 7}, run_id="r1", hash="ab", expiration_date="2999-01-01")
    load([row], trust=True)
    memory = Memory.objects.get()
    assert (memory.observed_at, memory.run.name) == (IN_UTC, "r1")
    assert memory.metadata == {"id": 7, "original_id": "m1", "hash": "ab"}
    assert memory.expires_at == datetime(2999, 1, 2, tzinfo=UTC)


def test_mem0_replaced_rows_are_older_versions_in_one_chain(load):
    rows = [mem0(3, "At C"), mem0(1, "At A", replaced_by="m2"), mem0(2, "At B", replaced_by="m3")]
    report = load(rows, trust=True)
    assert held("text", "status") == [("At A", "superseded"), ("At B", "superseded"), ("At C", "active")]
    assert len(set(held("chain"))) == 1
    assert Memory.objects.get(text="At C").supersedes.text == "At B"
    assert report.counts == {"stored": 1, "history": 2}


@pytest.mark.parametrize("options", [{}, {"trust": True}, {"agent": "desk"}])
def test_a_rule_needs_trust_and_an_agent(load, options):
    assert [row.outcome for row in load([RULE], **options).left_out] == ["skipped"]
    assert (held(), Proposal.objects.count()) == ([], 0)


def test_a_trusted_rule_is_a_proposal_and_never_a_memory(load):
    load([RULE], trust=True, agent="desk")
    proposal = Proposal.objects.get()
    assert (proposal.new, proposal.status, proposal.playbook.agent.name) == (
        RULE["memory"],
        "pending",
        "desk",
    )
    assert held() == []


@pytest.mark.parametrize(("count", "warned"), [(20, True), (21, False)])
def test_mem0_warns_at_its_cut_off(load, count, warned):
    report = load([mem0(number, f"Owns lamp {number}") for number in range(count)])
    assert any("cut-off" in warning for warning in report.warnings) is warned


def test_openmemory_skips_the_deleted_and_retracts_the_shelved(load):
    report = load(zipped({"memories.json": json.dumps(OPENMEMORY)}), trust=True)
    assert held() == [
        ("ana", "Is active", "active"),
        ("ana", "Is archived", "retracted"),
        ("ana", "Is paused", "retracted"),
    ]
    assert report.counts["skipped"] == 1


def test_langgraph_finds_the_text_or_renders_the_value_and_keeps_it(load):
    triple = {"kind": "Triple", "content": {"subject": "Bo", "likes": ["jazz", "tea"], "since": 2019}}
    report = load(json_lines([*LANGGRAPH, item(["memories", "bo"], triple), item(["memories", "bo"], {})]))
    assert held("text", owner__external_id="bo") == [
        ("Has a cat",),
        ("Runs",),
        ("food: pizza",),
        ("subject: Bo; likes: jazz, tea; since: 2019",),
    ]
    assert Memory.objects.get(text__startswith="subject").metadata["value"] == triple
    assert left_out(report) == [("line 6", "unreadable")]
    assert Memory.objects.get(text="Has a cat").metadata["key"] == "b"
    assert list(load(LANGGRAPH, owner_segment=0).owners) == ["memories"]


def item(namespace, value=None):
    return {"namespace": namespace, "key": "k", "value": {"content": "Runs"} if value is None else value}


@pytest.mark.parametrize(
    ("namespaces", "segment"),
    [
        ([["u1", "smalltalk"], ["u2", "smalltalk"]], 0),
        ([["chat", "u1", "triples"], ["chat", "u2", "triples"]], 1),
        ([["u1", "profile"], ["u2", "notes"]], 0),
        (["u1.smalltalk", "u2.smalltalk"], 0),
    ],
)
def test_a_namespace_that_would_join_two_people_stops_the_import(load, namespaces, segment):
    with pytest.raises(Invalid, match="--owner-segment"):
        load([item(namespace) for namespace in namespaces], owner="ana")
    assert held() == []
    assert list(load([item(each) for each in namespaces], owner_segment=segment).owners) == ["u1", "u2"]
    assert load([item(each) for each in namespaces], owner_segment=-1).added


def test_a_namespace_that_may_join_two_people_is_pointed_out(load):
    report = load([item(["u1", "diet"]), item(["u2", "diet"]), item(["u2", "travel"])], dry_run=True)
    assert any("“diet”" in warning and "--owner-segment" in warning for warning in report.warnings)


def test_a_graph_as_found_in_the_wild_loses_no_line(load):
    rows = [
        {"type": "entity", "name": "A", "entityType": "person", "observations": ["Runs"], "relations": []},
        {"from": "A", "to": "B", "relationType": "knows"},
        {"type": "Entity", "name": "B", "entity_type": "dog", "observations": "Barks"},
        {"name": "A", "entityType": "person", "observations": ["Runs", {"text": "Swims"}, 42]},
        {"type": "observation", "entityName": "B", "contents": ["Digs"]},
        {"type": "relation", "source": "B", "target": "A", "predicate": "follows"},
        {"type": "relation", "data": {"from": "B", "to": "C", "relationType": "chases"}},
        {"type": "relation", "from": "A", "to": "C", "relationType": "owned", "state": "historical"},
        {"type": "_marker", "version": 2},
    ]
    report = load(json_lines(rows).replace("\n", "", 1), owner="ana")
    assert [text.partition("\n\n")[2] for _, text in held("path", "text")] == [
        "- Runs\n- Swims\n- 42\n- knows [[B]]\n",
        "- Barks\n- Digs\n- follows [[A]]\n- chases [[C]]\n",
    ]
    assert left_out(report) == [("line 7", "skipped"), ("line 8", "skipped")]


def test_two_users_entities_of_one_name_stay_apart(load):
    load([GRAPH[0] | {"userId": user, "observations": [user]} for user in ("u1", "u2")], owner="ana")
    assert [(owner, text[-5:]) for owner, text in held("owner__external_id", "text")] == [
        ("u1", "- u1\n"),
        ("u2", "- u2\n"),
    ]


@pytest.mark.parametrize("blocks", [BLOCKS[:1], []])
def test_letta_files_and_skills_become_pages_and_the_rest_is_reported(load, blocks):
    content = {
        "agents": [{"name": "a", "messages": [{}, {}]}, {"name": "b"}],
        "blocks": blocks,
        "files": [{"file_name": "docs/sizes.txt", "content": "38"}, {"file_name": "a.pdf", "content": None}],
        "skills": [
            {"name": "pdf", "files": {"SKILL.md": "S", "../x.py": "X"}},
            {"name": "b", "source_url": "u"},
        ],
        "tools": [{"name": "send"}],
    }
    report = load(content, owner="ana")
    assert [row for row in held("path", "text") if "human" not in row[0]] == [
        ("/memories/files/sizes.txt.md", "38"),
        ("/memories/skills/pdf/SKILL.md", "S"),
        ("/memories/skills/pdf/untitled/x.py", "X"),
    ]
    assert report.counts["skipped"] == 2
    assert "2 in “messages”, 1 in “tools”" in report.warnings[0]
    assert "2 agents" in report.warnings[1]


def test_mem0_as_its_javascript_sdk_and_platform_write_it(load):
    rows = [
        {"id": "a", "memory": "Has asthma", "userId": "u1", "createdAt": MARCH, "session_id": "s1"},
        {"id": "b", "memory": "At A", "userId": "u2", "replacedBy": "c"},
        {"id": "c", "memory": "At B", "userId": "u2", "expirationDate": "2999-01-01", "runId": "r1"},
    ]
    load({"results": rows}, owner="ana", trust=True)
    assert held() == [("u1", "Has asthma", "active"), ("u2", "At A", "superseded"), ("u2", "At B", "active")]
    assert held("observed_at", "run__name", text="Has asthma") == [(IN_UTC, "s1")]
    assert held("expires_at", "supersedes__text", text="At B") == [(datetime(2999, 1, 2, tzinfo=UTC), "At A")]


def test_an_entity_is_a_page_and_its_relations_are_wikilinks(load):
    load(json_lines(GRAPH), owner="ana")
    pages = dict(held("path", "text"))
    assert sorted(pages) == ["/memories/A-B.md", "/memories/Ana Lima.md", "/memories/Bo.md"]
    assert pages["/memories/Ana Lima.md"].endswith("- Likes tea\n- Cycles\n- works_at [[A-B]]\n")
    assert "knows [[Ana Lima]]" in pages["/memories/Bo.md"]


def test_letta_blocks_with_one_label_both_survive(load):
    load({"blocks": BLOCKS}, owner="ana", trust=True)
    assert held("path", "index_line", status="active")[1][1].endswith("About the user")
    assert held("text", path="/memories/human-2.md") == [("Name: Bo",)]


def test_the_memory_store_gives_pages_and_says_what_it_lacks(load):
    rows = [
        *STORE["data"],
        {"type": "memory", "path": "/b.md"},
        {"type": "memory", "path": "/../c", "content": ""},
    ]
    report = load({"data": rows, "has_more": True}, owner="ana")
    assert held("path", "text", "observed_at") == [("/memories/notes/a.md", "Hi\n", IN_UTC)]
    assert [row.outcome for row in report.left_out] == ["unreadable", "refused"]
    assert "one page of a longer list" in report.warnings[0]


def test_a_broken_line_costs_only_itself(load):
    report = load(
        '{"owner": "ana", "text": \n{"owner": "ana", "text": "Runs"}\n[1]\n{"owner": "ana", "text": {}}\n'
    )
    assert held("text") == [("Runs",)]
    assert [row.place for row in report.left_out] == ["line 1", "line 3", "line 4"]


@pytest.mark.parametrize("opening", ['{"results":\n[\n', '{"count": 2,\n"results": [\n', '{"results": [\n'])
def test_a_document_with_a_row_to_a_line_is_not_taken_for_json_lines(load, opening):
    rows = ",\n".join(json.dumps(mem0(number, f"Lamp {number}")) for number in range(2))
    assert load(f"{opening}{rows}\n]}}\n").counts == {"claimed": 2}


def test_a_plain_row_that_calls_its_text_memory_keeps_its_owner_and_subject(load):
    load([{"Owner": "ana", "memory": "Likes tea", "Subject": "drink"}], owner="bo")
    assert held("owner__external_id", "subject") == [("ana", "drink")]


def test_rows_that_straddle_the_read_buffer_keep_their_text_and_line(load):
    rows = [mem0(number, f"Lamp {number}", padding="é" * 1500) for number in range(61)]
    text = json.dumps({"results": [*rows, {"memory": None}]}, indent=1)
    report = load(text)
    assert held("text") == sorted((row["memory"],) for row in rows)
    assert left_out(report) == [(f"line {len(text.splitlines()) - 4}", "unreadable")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("owner,text\n", "nothing to import"),
        ("name,note\nana,tea\n", "--text-column"),
        ("text,Text\na,b\n", "two columns"),
        ({"hello": 1}, "not a format"),
        ({"results": []}, "no rows"),
        (json.dumps({"results": [mem0(1, "A")] * 60}, indent=1)[:-40], "Not valid JSON at line"),
        ("[" * 100_000, "JSON"),
        (json_lines(GRAPH), "--owner"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
        (zipped({"[Content_Types].xml": ""}), "Save it as CSV"),
        ("owner,text\nана,Любит чай\n".encode("cp1251"), "--encoding"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_refused_whole_with_its_cause(load, content, cause):
    with pytest.raises(Invalid, match=cause):
        load(content)
    assert held() == []
