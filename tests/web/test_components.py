import gzip
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from memadmin.templatetags.memories import outside_link
from memadmin.web.assets import asset_url
from memadmin.web.components import duration, memory_text, meter, when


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


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        *((each, "just now") for each in (-59, 0, 59)),
        (60, "1 minute ago"),
        (-3599, "in 59 minutes"),
        (86_399, "23 hours ago"),
        (-172_799, "in 1 day"),
    ],
)
def test_a_time_is_told_as_an_age_with_the_exact_one_in_the_viewers_zone(time_machine, seconds, words):
    moment = datetime(2026, 7, 1, 22, 30, 5, tzinfo=UTC)
    time_machine.move_to(moment + timedelta(seconds=seconds), tick=False)
    with timezone.override("Europe/Oslo"):
        shown = when(moment)
    assert (
        shown == f'<time datetime="2026-07-02T00:30:05+02:00" title="2026-07-02 00:30:05 CEST">{words}</time>'
    )
