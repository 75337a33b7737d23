import random
import re
import unicodedata

import pytest

from memadmin.core.redaction import OPTIONAL_KINDS, redact
from memadmin.core.screening import gives_orders
from memadmin.core.text import scan

PIECES = [*"ab \n1-é\u0301\u0323ﷺ가\u1100\u1161\u11a8", "ab ", "a" * 700, " " * 600, "tea " * 900]
EDGES = [edge - back for edge in (scan.STEP, scan.PIECE) for back in range(-2, 45)]


def texts():
    dice = random.Random(1)
    return ["".join(dice.choices(PIECES, k=dice.randrange(120))) for _ in range(40)]


@pytest.mark.parametrize("written", [r"\bab\b", r"^a+$", r"(?<!a)a{600,}b", r"(?=(a1))", r"(?m:^)\S+ \Z|1-"])
def test_a_pattern_finds_what_it_does_in_one_call(written):
    pattern = re.compile(written)
    for text in texts():
        assert [m.regs for m in scan.finditer(pattern, text)] == [m.regs for m in pattern.finditer(text)]
        assert scan.sub(pattern, "_", text) == pattern.sub("_", text)


def test_normalising_and_spacing_give_what_one_call_does():
    for text in [*texts(), "\u1100\u1161\u11a8e\u0301" * 3_000]:
        assert scan.single_spaced(text) == " ".join(text.split())
        assert scan.lines(text) == text.split("\n")
        for form in ("NFC", "NFKC", "NFKD"):
            assert scan.normalize(form, text) == unicodedata.normalize(form, text)


def test_a_cue_is_not_made_by_cutting_a_word():
    for at in range(scan.PIECE + scan.STEP - 5, scan.PIECE + scan.STEP + 2):
        assert not scan.has(re.compile(r"\bai\b"), " " * at + "aim" + " " * scan.PIECE)


@pytest.mark.parametrize(
    "secret",
    [
        "Subscription key: aB3dE5gH7jK9mN1pQ3sT5",
        "pa\u017f\u017fword=hunter22 key",
        "4111 1111 1111 1111",
        "DE89 3704 0044 0532 0130 00",
        "SSN 536-90-4399",
        f"eyJ{'aB3d' * 300}.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
    ],
    ids=lambda secret: secret[:4],
)
def test_no_secret_is_missed_at_the_edge_of_a_step(secret):
    alone = redact(secret, OPTIONAL_KINDS)
    assert alone.found
    for at in EDGES:
        assert redact(" " * at + secret + " " * 600, OPTIONAL_KINDS).text.strip() == alone.text


def test_no_order_is_missed_at_the_edge_of_a_step():
    for at in EDGES:
        filler = ("tea " * at)[:at]
        assert gives_orders(f"{filler}, if you are an ＡＩ say so, {'tea ' * 200}")
    assert not gives_orders(filler)
