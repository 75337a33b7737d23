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


def test_langgraph_finds_the_text_and_reports_a_value_without_any(load):
    report = load(json_lines(LANGGRAPH))
    assert held("owner__external_id", "text") == [("ana", "Likes tea"), ("bo", "Has a cat"), ("bo", "Runs")]
    assert left_out(report) == [("line 4", "unreadable")]
    assert Memory.objects.get(text="Has a cat").metadata["key"] == "b"
    assert list(load(LANGGRAPH, owner_segment=0).owners) == ["memories"]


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
        ("name,note\nana,tea\n", "'text' column"),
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
