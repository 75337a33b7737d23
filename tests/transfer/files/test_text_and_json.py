"""Encodings, and JSON as programs and people write it."""

import gzip
import io
import json
import math
import tracemalloc

import pytest
from django.core.management import call_command

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.transfer.files.json_rows import JsonFile
from memadmin.transfer.files.text import text_file
from tests.fixtures.imports import held, left_out, zipped

WESTERN = ["Café", "Budget is 5 €", "Says “hi”", "Won’t, can’t, it’s Bo’s", "Größe 42", "21°C", "Não, ação"]
ROW = '{"owner": "ana", "text": "Runs"}'


def opened(content, named=""):
    return text_file(lambda: io.BytesIO(content), named)


def json_rows(text):
    return JsonFile(opened(text.encode()), ["results"]).rows()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("shape", ["owner,text\nana,{}", "owner;text\nana;{}\n", '[{{"text": "{}"}}]'])
def test_a_short_file_keeps_its_text(shape, encoding):
    for text in map(shape.format, WESTERN):
        file = opened(text.encode(encoding))
        assert (file.encoding, file.open().read()) == (encoding, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le"])
@pytest.mark.parametrize("separator", ["\n", " "])
def test_the_first_accent_can_come_late(separator, encoding):
    text = f"Likes tea{separator}" * 50_000 + "Café, 5 €"
    assert opened(text.encode(encoding)).open().read() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("indent", range(4))
def test_a_long_line_of_wide_characters_keeps_its_text(indent, encoding):
    text = " " * indent + "上海不😀" * 20_000
    assert opened(text.encode(encoding)).open().read() == text


@pytest.mark.parametrize("text", ["Azéri", "Albanés", "níu"])
def test_a_word_that_another_code_page_spells_the_same_is_not_refused(text):
    assert opened(text.encode("cp1252")).open().read() == text


def test_a_control_character_in_a_row_does_not_make_the_file_binary():
    text = "owner,text\nana,\x1b[31mred\x1b[0m\n\x1a"
    assert opened(text.encode()).open().read() == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Живёт в Москве", "cp1251"),
        ("東京に住んでいます", "shift_jis"),
        ("住在北京，在银行工作", "gbk"),
        ("Του αρέσει το τσάι", "cp1253"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(text, encoding):
    content = f"owner,text\nana,{text}\n".encode(encoding)
    with pytest.raises(Invalid, match="--encoding"):
        opened(content)
    assert text in opened(content, encoding).open().read()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_named_encoding(encoding):
    assert opened("Café".encode(encoding), "cp1251").open().read() == "Café"


def test_a_bad_row_does_not_overrule_the_byte_order_mark(load):
    report = load(b"\xef\xbb\xbfowner,text\nana,Runs\nana,Caf\xe9 noir\n")
    assert (held("text"), left_out(report)) == ([("Runs",)], [("line 3", "unreadable")])


def test_a_packed_file_is_named_as_one():
    with pytest.raises(Invalid, match="application/gzip"):
        opened(gzip.compress(b"".join(b"ana,Owns lamp %d\n" % number for number in range(200)), mtime=0))


def test_the_command_names_the_encoding(db, tmp_path):
    (path := tmp_path / "facts.csv").write_bytes("owner,text\nana,Café\n".encode("cp1252"))
    call_command("import", path, "--dry-run", stdout=(plain := io.StringIO()))
    call_command("import", path, "--dry-run", "--json", stdout=(as_json := io.StringIO()))
    assert "Encoding: cp1252" in plain.getvalue()
    assert json.loads(as_json.getvalue())["encoding"] == "cp1252"


def test_a_folder_names_each_encoding_of_its_pages(load):
    report = load(zipped({"a.md": "Café".encode(), "b.md": "Thé vert".encode("utf-16")}), owner="ana")
    assert report.encoding == "utf-16, utf-8"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("123456789012345678901234567890", 123456789012345678901234567890),
        ("0.1", 0.1),
        ("-Infinity", -math.inf),
        ('"a\tb\nc"', "a\tb\nc"),
        (r'"\uD83D\uDE00 \\ud83d"', "😀 \\ud83d"),
        pytest.param('"' + r"\ud83d\ude00x" * 70_000 + '"', "😀x" * 70_000, id="across reads"),
    ],
)
def test_a_json_value_is_kept_exactly(written, value):
    [row] = json_rows(f'{{"results": [{{"value": {written}}}]}}')
    assert row.value == {"value": value}


@pytest.mark.parametrize(
    "text", [f"[{ROW},\n{ROW},\n]", f"[{ROW}]\n\ufeff[{ROW}]", f"[{ROW}\n]\ufeff[{ROW}]"]
)
def test_a_trailing_comma_and_joined_files_are_read(text):
    assert [(row.line, row.value["text"]) for row in json_rows(text)] == [(1, "Runs"), (2, "Runs")]


@pytest.mark.parametrize("bad", [rb"\ud83d", b"\xe9"])
def test_half_an_emoji_or_a_bad_byte_costs_only_its_row(load, bad):
    rows = [b'{"owner": "ana", "text": "%s"}' % text for text in ("Café".encode(), b"Tea " + bad)]
    report = load(b"[\n" + b",\n".join(rows) + b"]")
    assert (held("text"), left_out(report)) == ([("Café",)], [("line 3", "unreadable")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[\n{ROW}\n{ROW}]", "line 3: Expected ','"),
        (f"[\n{ROW},\n{ROW}", "line 3: Unterminated list"),
        (f"[\n{ROW},\n{{'text': 1}}]", "line 3: Invalid JSON character"),
        (f"[{ROW}]\n7", "line 2: Expected an object or a list"),
        ("[" * 2000, "line 1: Nested too deeply"),
    ],
    ids=range(5),
)
def test_broken_json_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(Invalid, match=message):
        list(json_rows(text))


def test_the_size_limit_is_for_one_value_and_not_for_the_file():
    value = json.dumps("a" * 6 * limits.MIB)
    assert sum(1 for _ in json_rows(f"[{value},{value},{value}]")) == 3
    with pytest.raises(Invalid, match="Line 2: One JSON value is over 16 MiB"):
        list(json_rows(f'[1,\n{{"a": {value}, "b": {value}, "c": {value}}}]'))


def test_a_document_on_one_line_is_never_held_whole():
    content = json.dumps({"results": [{"text": "a" * 10_000}] * 2000}).encode()
    file = JsonFile(opened(content), ["results"])
    tracemalloc.start()
    try:
        assert sum(1 for _ in file.rows()) == 2000
        assert tracemalloc.get_traced_memory()[1] < len(content) / 2
    finally:
        tracemalloc.stop()
