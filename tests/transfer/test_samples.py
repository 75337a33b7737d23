"""Each sample that ships gives the same memories however people and spreadsheets save it."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
from django.db import transaction

from memadmin.transfer.formats.detect import FORMATS
from tests.fixtures.imports import held, zipped

FOLDER = Path(__file__).parents[2] / "examples" / "imports"
# For each file: its format, and how many memories are active and in the history.
SAMPLES = {
    "table.csv": ("csv", 2, 2),
    "table.tsv": ("tsv", 2, 2),
    "rows.jsonl": ("jsonl", 2, 2),
    "mem0.json": ("mem0", 3, 1),
    "openmemory.json": ("openmemory", 1, 1),
    "langgraph.json": ("langgraph", 2, 0),
    "mcp.jsonl": ("mcp", 2, 0),
    "letta.af": ("letta", 3, 0),
    "anthropic.json": ("anthropic", 1, 0),
    "memadmin.json": ("memadmin", 1, 0),
    "folder": ("folder", 2, 0),
}
OPTIONS = {"owner": "ana", "trust": True}


def any_file(text):
    yield from (text.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252"))
    yield from (text.replace("\n", end) for end in ("\r\n", "\r"))
    yield from (text.rstrip(), f"\n\n{text}\n\n", f"```\n{text}```\n", zipped({"export.json": text}))


def tables(text):
    header, *rows = csv.reader(io.StringIO(text), delimiter="\t" if "\t" in text else ",")

    def saved(lines, **dialect):
        csv.writer(file := io.StringIO(), **dialect).writerows(lines)
        return file.getvalue()

    yield from (saved([header, *rows], delimiter=each) for each in ";|")
    yield saved([header, *rows], quoting=csv.QUOTE_ALL)
    yield saved(
        [["Customer notes"], [], [name.replace("_", " ").title() for name in header], *rows, [""] * 6]
    )
    yield saved(line[::-1] for line in (header, *rows))
    yield saved([header, *([cell or "NULL" for cell in row] for row in rows)])
    yield text.replace("retracted", "RETRACTED ")
    yield from (
        re.sub(r"(\d{4})-(\d\d)-(\d\d)", order, text) for order in (r"\3.\2.\1", r"\2/\3/\1", r"\2.\3.\1")
    )


def documents(text):
    values = [json.loads(line) for line in text.splitlines()] if text[1] == '"' else json.loads(text)
    yield f"// Exported on Monday\n{text}"
    yield from (
        json.dumps(values, **style) for style in ({}, {"indent": "\t"}, {"sort_keys": True, "indent": 1})
    )


def test_there_is_a_sample_of_each_format():
    assert {path.name for path in FOLDER.iterdir()} == set(SAMPLES)
    assert {name for name, *_ in SAMPLES.values()} == set(FORMATS) - {"auto"}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_read_whole(load, name):
    report = load(FOLDER / name, **OPTIONS)
    assert (report.format, report.counts["stored"], report.counts["history"]) == SAMPLES[name]
    assert report.left_out == []
    assert any("café crème" in text for (text,) in held("text", status="active"))


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "folder"])
def test_it_gives_the_same_however_it_is_saved(load, name):
    def result(content):
        with transaction.atomic():
            assert load(content, **OPTIONS).left_out == []
            rows = held("owner__external_id", "path", "subject", "text", "status", "kind", "fixed_expiry")
            dates = held("text", "observed_at", observed_at__year__lt=2026)
            transaction.set_rollback(True)
        return rows, dates

    text = (FOLDER / name).read_text(encoding="utf-8")
    expected = result(text)
    for content in (*any_file(text), *(tables if name.startswith("table") else documents)(text)):
        assert result(content) == expected, content
