import gzip

import pytest

from memadmin.templatetags.memories import outside_link
from memadmin.web.assets import asset_url
from memadmin.web.components import duration, memory_text, meter


def test_memory_text_is_escaped_and_shows_what_is_invisible():
    html = memory_text("<b hx-get=/x>pay\u202eme\U000e0041")
    assert "&lt;b hx-get=/x&gt;pay" in html
    assert ">U+202E<" in html
    assert ">U+E0041<" in html
    assert "\u202e" not in html


def test_an_excerpt_says_that_it_was_cut():
    assert ">one two…<" in memory_text("one\n\ntwo three", limit=8)
    assert ">one two<" in memory_text("one\n\ntwo", limit=8)


@pytest.mark.parametrize(
    ("value", "tone", "shown"),
    [(0, "info", "0%"), (20_000, "warn", "80%"), (25_000, "warn", "100%"), (25_001, "bad", "101%")],
)
def test_a_meter_never_rounds_an_overflow_away(value, tone, shown):
    html = meter(value, 25_000)
    assert f"meter-row {tone}" in html
    assert f"<span>{shown}</span>" in html


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (59, "under a minute"),
        (60, "1 minute"),
        (7200, "2 hours"),
        (56 * 86400, "56 days"),
        (365 * 86400, "12 months"),
    ],
)
def test_durations(seconds, words):
    assert duration(seconds) == words


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", " JavaScript:alert(1)", "data:text/html,x", "http://[", "/undo/"]
)
def test_only_a_web_address_becomes_a_link(url):
    assert "<a" not in outside_link(url)
    assert "<a" in outside_link("https://helpdesk.example/1")


@pytest.mark.django_db
def test_the_joined_stylesheet_is_kept_only_under_its_own_version(client):
    response = client.get(asset_url("css"), headers={"Accept-Encoding": "gzip"})
    sheet = gzip.decompress(response.content).decode()
    assert sheet.index("--accent:") < sheet.index(".button {") < sheet.index(".chart {")
    assert "immutable" in response["Cache-Control"]
    assert client.get("/assets/app.css?v=other")["Cache-Control"] == "no-cache"
