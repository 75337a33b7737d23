"""Our own parsers on text that is made to trip them: a result or a refusal, and never a crash or a hang."""

import random
import time
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import seed as seeded
from hypothesis import strategies as st

from memadmin.core import budget, hashes, limits, paths, risk
from memadmin.core.errors import Invalid
from memadmin.core.markdown import frontmatter, html, links
from memadmin.core.redaction import OPTIONAL_KINDS, redact
from memadmin.core.screening import drop_orders, gives_orders
from memadmin.core.text import terms

PIECES = [
    *" \t\n\r/\\.,:;=@#*_-~`'\"<>[](){}|&!?%+0a1Aé\u0301\u200b\u202e\ufeff\u2028ﷺİ²٣中😀",
    *("---\n", "name: ", "description: ", "type: ", "metadata:\n  ", "&a ", "*a", "!!int ", "? ", "- ", "> ", "<<: "),
    *("2026-13-45", "0x", "1e999", '"\\ud800"', '"\\0"', '"\\U', "<!--", "-->", "```\n", "[[", "]]", "](", "[a]: "),
    *("..", "%2e", "%00", "&#0;", "http://", "a.md", "password", "token=", "Bearer ", "-----BEGIN ", "KEY-----"),
    *("4111 ", "DE89", "eyJ", "sk-", "ignore ", "all ", "previous ", "instructions", "you ", "must ", "always ", "AI "),
]  # fmt: skip
# Doors refuse NUL and lone surrogates before any parser sees them.
texts = st.lists(
    st.sampled_from(PIECES)
    | st.sampled_from(PIECES[50:])
    | st.text(st.characters(codec="utf-8", min_codepoint=1)),
    max_size=40,
).map("".join)
# Of processor time, for one page of the largest size. A quadratic parser would take hours.
MOST_SECONDS = 20


def storable(text):
    limits.check_text("result", text, 8 * limits.MIB)


def path(text):
    try:
        clean = paths.clean_path(f"/memories/{text}")
    except Invalid:
        return
    storable(clean)
    assert clean == paths.clean_path(clean) == unicodedata.normalize("NFC", clean)
    assert clean.startswith("/memories/")
    assert not {"", ".", ".."} & set(clean.split("/")[1:])


def front_matter(text):
    for page in (text, f"---\n{text}\n---\nBody", f"---\nname: {text}\n---\n"):
        line = budget.page_line("/memories/a.md", page)
        storable(line)
        assert "\n" not in line
        assert page.endswith(frontmatter.split(page)[1])


def index_file(text):
    assert all(line in text for line in budget.index_file_lines(text))


def page_links(text):
    with suppress(Invalid):
        links.find_links(text)


def rendering(text):
    assert "<script" not in html.render(text[: html.RENDERED_CHARS], lambda *_: None)


def screening(text):
    kept = drop_orders(text)
    assert not gives_orders(kept)
    assert kept == text or gives_orders(text)


def redaction(text):
    result = redact(text, OPTIONAL_KINDS)
    storable(result.text)
    assert result.found or result.text == text


def search_terms(text):
    assert all(0 <= start <= end <= len(text) for start, end in terms.passages(text))
    storable(" ".join(terms.text_terms(text)))
    hashes.digest(text)
    risk.is_sensitive(text)


PARSERS = [path, front_matter, index_file, page_links, rendering, screening, redaction, search_terms]


@pytest.mark.parametrize("parse", PARSERS)
def test_no_text_crashes(parse, seed, scaled, report):
    count = scaled(1_500)
    options = settings(
        max_examples=count, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    seeded(seed)(options(given(texts)(parse)))()
    report(f"{count:,} texts")


def cost(parse, unit, size):
    text = (unit * (size // len(unit.encode())))[:size]
    began = time.process_time()
    parse(text)
    return time.process_time() - began


@pytest.mark.parametrize("parse", PARSERS)
def test_no_repetition_hangs(parse, seed, scaled, report):
    """Repeats are what make a parser quadratic. Each is tried small, and the slowest at the size of a page."""
    chance = random.Random(seed)
    units = PIECES + ["".join(chance.choices(PIECES, k=chance.randint(2, 4))) for _ in range(scaled(150))]
    slowest = sorted(units, key=lambda unit: -cost(parse, unit, 8 * limits.KIB))[:2]
    for size in (64 * limits.KIB, 256 * limits.KIB, limits.PAGE_BYTES):
        seconds, unit = max((cost(parse, unit, size), unit) for unit in slowest)
        assert seconds < MOST_SECONDS, f"{size:,} bytes of {unit!r}"
    report(f"{len(units)} patterns; the slowest, 1 MiB of {unit!r}, took {seconds:.2f} s")
