"""Finds card numbers, IBANs, national ids, e-mail addresses and phone numbers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from stdnum import iban, luhn
from stdnum.be import nn
from stdnum.br import cpf
from stdnum.ca import sin
from stdnum.ch import ssn as ahv
from stdnum.cn import ric
from stdnum.de import idnr
from stdnum.es import dni, nie
from stdnum.fi import hetu
from stdnum.fr import nir
from stdnum.gb import nhs
from stdnum.in_ import aadhaar, pan
from stdnum.it import codicefiscale
from stdnum.kr import rrn
from stdnum.mx import curp
from stdnum.nl import bsn
from stdnum.no import fodselsnummer
from stdnum.pl import pesel
from stdnum.se import personnummer
from stdnum.us import itin, ssn

from memadmin.core.text import scan

Span = tuple[int, int]

# A number inside a longer token (a hash, a UUID, a path, a decimal) is not one of ours.
_START = r"(?<![A-Za-z0-9_])(?<![A-Za-z0-9][-./])"
_END = r"(?![A-Za-z0-9_]|[-./][A-Za-z0-9])"
_GAP = "[ \u00a0\u2009\u202f.\u2013-]"
_NOT_DIGIT = re.compile(r"\D")
_THREE_DIGITS = re.compile(r"\d\d\D?\d|\d\d \d\d")
_CONTEXT_CHARS = 48

# Groups with spaces between them are no such token, even where punctuation joins them to a word or an expiry date.
_CARD = re.compile(
    rf"(?:(?<![A-Za-z0-9_])(?=\d{{4}}(?P<spaced>\s))|{_START})(?=(?P<number>\d{{13,19}}|\d{{4}}(?P<gap>{_GAP})"
    rf"(?:\d{{6}}(?P=gap)\d{{4,5}}|\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{3,4}}))(?(spaced)(?![A-Za-z0-9_])|{_END}))"
)
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14}|(?:5[06-8]"
    r"|6\d)\d{14,17}"
)
# One number in ten passes the card checksum, so what it is called counts too.
_OTHER_NUMBER = re.compile(
    r"\b(?:order|tracking|invoice|ticket|imei|serial|isbn|ean|barcode|parcel|shipment|timestamp|seed)"
    r"(?: (?:number|no\.?|id|code))?(?: is| was)?[ :#=]{0,3}$",
    re.I,
)
_IBAN = re.compile(r"(?<![A-Za-z0-9_])(?=([A-Za-z]{2}[0-9]{2}(?:[ \u00a0-]?[A-Za-z0-9]){11,30}))")
_IBAN_GROUP = re.compile("[A-Za-z0-9]+")
_EMAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]{1,64}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w-]|:\w)", re.A)
_PHONE = re.compile(
    rf"{_START}(?:\+[1-9](?:[ .()-]{{0,2}}[0-9]){{7,14}}|(?:1[ -])?(?:\([0-9]{{3}}\) ?|[0-9]{{3}}[ .-])"
    rf"[0-9]{{3}}[ .-][0-9]{{4}}|\(?0[1-9](?:[ ()/-]{{0,2}}[0-9]){{8,10}}){_END}"
)
_NAMED_PHONE = re.compile(
    rf"\b(?:phone|tel|mobile|cell|fax|whatsapp)\b[^\d\n]{{1,16}}([0-9](?:[ -]?[0-9]){{6,11}}){_END}", re.I
)
_DATE = re.compile(r"[0-9]{2}[/-][0-9]{2}[/-][0-9]{4}")


@dataclass(frozen=True, slots=True)
class _Scheme:
    shape: str
    pattern: re.Pattern[str]
    is_valid: Callable[[str], bool]
    # Bare digits could be anything, so such a number counts only after its name.
    name: re.Pattern[str] | None


def _scheme(pattern: str, is_valid: Callable[[str], bool], name: str = "") -> _Scheme:
    named = re.compile(rf"(?<![a-z])(?:{name}|national id\w*|id number)(?![a-z])", re.I) if name else None
    return _Scheme(pattern, re.compile(f"{_START}(?:{pattern}){_END}", re.A), is_valid, named)


def _is_us_number(number: str) -> bool:
    digits = _NOT_DIGIT.sub("", number)
    return bool(ssn.is_valid(digits) or itin.is_valid(digits))


def _is_insurance_number(number: str) -> bool:
    """The British number has no check digit, only prefixes that are never issued."""
    return number[:2] not in ("BG", "GB", "KN", "NK", "NT", "TN", "ZZ")


_SCHEMES = (
    _scheme(r"\d{3}-\d\d-\d{4}", _is_us_number),
    _scheme(r"\d{3}-\d\d-\d{4}", lambda number: not number.startswith("000"), "ssn|social security"),
    _scheme(r"\d{3} ?\d\d ?\d{4}", _is_us_number, "ssn|social security|itin"),
    _scheme(r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]", _is_insurance_number),
    _scheme(r"\d{3}[ -]?\d{3}[ -]?\d{4}", nhs.is_valid, "nhs"),
    _scheme(r"\d{3}[ -]?\d{3}[ -]?\d{3}", sin.is_valid, "(?-i:SIN|NAS)|social insurance"),
    _scheme(r"\d{8}-?[A-Z]", dni.is_valid),
    _scheme(r"[XYZ]-?\d{7}-?[A-Z]", nie.is_valid),
    _scheme(r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]", codicefiscale.is_valid),
    _scheme(r"[12] ?\d\d ?[01]\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d", nir.is_valid),
    _scheme(r"\d\d ?\d{3} ?\d{3} ?\d{3}", idnr.is_valid, r"steuer\S*|idnr|tax id|identifikationsnummer"),
    _scheme(r"\d{4}\.?\d\d\.?\d{3}", bsn.is_valid, "bsn|burgerservicenummer"),
    _scheme(r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d", nn.is_valid),
    _scheme(r"756\.\d{4}\.\d{4}\.\d\d", ahv.is_valid),
    _scheme(r"\d{11}", pesel.is_valid, "pesel"),
    _scheme(r"(?:\d\d)?\d{6}[-+]?\d{4}", personnummer.is_valid, "personnummer|personal (?:identity )?number"),
    _scheme(r"\d{6} ?\d{5}", fodselsnummer.is_valid, "fødselsnummer|personnummer"),
    _scheme(r"\d{6}[-+A]\d{3}[0-9A-Y]", hetu.is_valid, "hetu|henkilötunnus|identity code"),
    _scheme(r"\d{3}\.\d{3}\.\d{3}-\d\d", cpf.is_valid),
    _scheme(r"\d{11}", cpf.is_valid, "cpf"),
    _scheme(r"[A-Z]{4}\d{6}[HM][A-Z]{5}[0-9A-Z]\d", curp.is_valid),
    _scheme(r"\d{4}[ -]?\d{4}[ -]?\d{4}", aadhaar.is_valid, "aadhaa?r"),
    _scheme(r"[A-Z]{5}\d{4}[A-Z]", pan.is_valid, "pan"),
    _scheme(r"\d{6}(?:19|20)\d{9}[\dXx]", ric.is_valid),
    _scheme(r"\d{6}-[1-8]\d{6}", rrn.is_valid),
)
# The first character of whatever has the shape of one: one pass over a text, instead of one for each scheme.
_ANY_SCHEME = re.compile(
    rf"(?=[A-Z]{{0,6}}[ -]?\d){_START}(?=(?:{'|'.join(scheme.shape for scheme in _SCHEMES)}){_END}).", re.A
)
_ID_SIZED = re.compile(r"\d(?:[ .-]?\d){5}|\d{4}[A-Z]|\d\d[A-Z]\d\d")


def _before(text: str, position: int) -> str:
    return text[max(0, position - _CONTEXT_CHARS) : position]


def find_cards(text: str) -> Iterator[Span]:
    if not scan.has(_THREE_DIGITS, text):
        return
    for match in scan.finditer(_CARD, text):
        digits = "".join(str(int(digit)) for digit in _NOT_DIGIT.sub("", match["number"]))
        is_card = _ISSUED.fullmatch(digits) and luhn.is_valid(digits)
        if is_card and not _OTHER_NUMBER.search(_before(text, match.start())):
            yield match.span("number")


def find_ibans(text: str) -> Iterator[Span]:
    if not scan.has(_THREE_DIGITS, text):
        return
    for match in scan.finditer(_IBAN, text):
        # The words that follow look like further groups, so try each place where it could end.
        for group in _IBAN_GROUP.finditer(text, match.start(), match.end(1) + 1):
            candidate = text[match.start() : group.end()]
            if len(candidate) >= 15 and iban.is_valid(candidate, check_country=False):
                yield match.start(), group.end()
                break


def find_national_ids(text: str) -> Iterator[Span]:
    if not scan.has(_ID_SIZED, text):
        return
    starts = [match.start() for match in scan.finditer(_ANY_SCHEME, text)]
    for scheme in _SCHEMES if starts else ():
        for match in scan.matches_at(scheme.pattern, text, starts):
            is_named = scheme.name is None or scheme.name.search(_before(text, match.start()))
            if is_named and scheme.is_valid(match[0]):
                yield match.span()


def find_emails(text: str) -> Iterator[Span]:
    if "@" in text:
        yield from (match.span() for match in scan.finditer(_EMAIL, text))


def find_phones(text: str) -> Iterator[Span]:
    if scan.has(_THREE_DIGITS, text):
        yield from (match.span() for match in scan.finditer(_PHONE, text) if not _DATE.match(match[0]))
        yield from (match.span(1) for match in scan.finditer(_NAMED_PHONE, text))
