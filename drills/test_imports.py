"""Damaged files of every format that can be imported: a report or a refusal, and never a crash or a hang."""

import io
import json
import random
import time
from collections import Counter

import pytest
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.core.errors import Problem
from memadmin.models import Owner
from memadmin.privacy.export import export_owner
from memadmin.transfer.importer import import_memories
from memadmin.transfer.records import Options
from tests.fixtures.imports import zipped
from tests.fixtures.memories import remember
from tests.fixtures.soundness import assert_sound

WHEN = "2026-03-02T10:00:00Z"
DATED = {"created_at": WHEN, "updated_at": WHEN, "metadata": {"topic": "tea"}}
DOCUMENTS = {
    "jsonl": [
        {"owner": "ana", "text": "Likes tea", "subject": "drink", "source": "user", "observed_at": WHEN}
    ],
    "mem0": {"results": [{"id": "1", "memory": "Likes tea", "user_id": "ana", "run_id": "r", **DATED}]},
    "openmemory": {
        "user": {"user_id": "ana"},
        "memories": [{"id": "1", "content": "Likes tea", "state": "active", **DATED}],
    },
    "langgraph": [{"namespace": ["memories", "ana"], "key": "k", "value": {"content": "Likes tea"}, **DATED}],
    "mcp": [
        {"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Likes tea"]},
        {"type": "relation", "from": "Ana", "to": "Acme", "relationType": "works at"},
    ],
    "letta": {"blocks": [{"label": "human", "value": "Likes tea", "description": "About them", **DATED}]},
    "anthropic": {"data": [{"type": "memory", "id": "1", "path": "/a.md", "content": "Likes tea", **DATED}]},
}
TABLE = f'owner,text,subject,observed_at\nana,"Likes ""green"" tea",drink,{WHEN}\nana,Has a dog,,13/02/2026\n'
FOLDER = {"MEMORY.md": "- [a](a.md)\n", "d/a.md": "---\nname: a\ndescription: Tea\n---\nLikes tea.\n"}
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 10**30, 1e308, float("nan"), [], {}, [[]], [None], [{}], {"": {}}, ["a", 1]),
    *(
        "",
        " ",
        "\x00",
        "\ud800",
        "../a",
        "/",
        "x" * 300,
        "x" * 9_000,
        "ﷺ" * 250,
        "1",
        "procedural",
        "working",
    ),
    *(
        "0001-01-01T00:00:00+23:59",
        "9999-12-31T23:59:59-23:59",
        "0001-01-01",
        "9999-12-31",
        "31/02/2026",
        "٢٠٢٦",
    ),
]
ODD_BYTES = [
    b"\x00",
    b"\xff",
    b"\xff\xfe",
    b"\xef\xbb\xbf",
    b'"',
    b"\\",
    b"\r",
    b"\n",
    b",",
    b"\t",
    b"[" * 2_000,
    b"9" * 5_000,
]
MOST_SECONDS = 10


def with_odd_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.04:
        return chance.choice(ODD_VALUES)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.05:
        del copy[key]
    else:
        copy[key] = with_odd_value(value[key], chance)
    return copy


def with_odd_bytes(content, chance):
    at = chance.randrange(len(content) + 1)
    odd = chance.choice([*ODD_BYTES, chance.randbytes(1), chance.randbytes(4), b""])
    return content[:at] + odd + content[at + chance.choice((0, len(odd), len(odd), 8, len(content))) :]


def damaged(original, chance):
    if not isinstance(original, bytes):
        for _ in range(chance.randint(1, 2)):
            original = with_odd_value(original, chance)
        as_lines = isinstance(original, list) and chance.random() < 0.5
        original = "\n".join(map(json.dumps, original if as_lines else [original])).encode()
        if chance.random() < 0.8:
            return original
    return with_odd_bytes(original, chance)


def sample_of(name):
    if name == "memadmin":
        for text, source in (("Likes tea", "user"), ("Likes coffee", "user"), ("Likes milk", "email")):
            remember(system_actor(), text, source, subject="drink")
        document = json.loads(json.dumps(export_owner(system_actor(), "ana"), default=str))
        return {key: value for key, value in document.items() if value}
    files = {
        "csv": TABLE.encode(),
        "utf-16": TABLE.replace(",", "\t").encode("utf-16"),
        "zip": zipped(FOLDER),
    }
    return (DOCUMENTS | files)[name]


@pytest.mark.parametrize("name", [*DOCUMENTS, "memadmin", "csv", "utf-16", "zip"])
def test_no_damage_crashes(db, name, seed, scaled, report):
    chance, sample, outcomes, slowest = random.Random(seed), sample_of(name), Counter(), 0

    def load(content):
        options = Options(owner=chance.choice(("ana", "ben")), trust=chance.random() < 0.5)
        return import_memories(system_actor(), lambda: io.BytesIO(content), options)

    assert load(sample if isinstance(sample, bytes) else json.dumps(sample).encode()).owners
    for _ in range(scaled(250)):
        content, began = damaged(sample, chance), time.process_time()
        try:
            load(content)
            outcomes["read"] += 1
        except Problem:
            outcomes["refused"] += 1
        except Exception as crash:
            crash.add_note(f"The file was {content[:3000]!r}")
            raise
        slowest = max(slowest, time.process_time() - began)
    assert slowest < MOST_SECONDS
    for owner in Owner.objects.all():
        assert_sound(owner, timezone.now())
    report(f"{dict(outcomes)}; the slowest took {slowest:.2f} s")
