"""Reads text as a model would, whatever was done to hide it from a filter."""

import base64
import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from memadmin.core.text import scan

_LOOK_ALIKES = {
    "a": "аАαΑɑᴀ", "b": "вВΒβʙ", "c": "сСϲϹᴄ", "d": "ԁᴅđ", "e": "еЕεΕᴇ", "f": "ꜰ", "g": "ɡɢց",
    "h": "нНһҺΗʜհ", "i": "іІιΙıɪӀ", "j": "јЈᴊ", "k": "кКκΚᴋ", "l": "ӏʟłŁ", "m": "мМΜᴍ", "n": "Νηɴո",
    "o": "оОοΟσᴏօøØ", "p": "рРρΡᴘ", "q": "ԛ", "r": "ʀ", "s": "ѕЅꜱ", "t": "тТτΤᴛ", "u": "υᴜս",
    "v": "νѵᴠ", "w": "ԝωᴡ", "x": "хХχΧ", "y": "уУγΥʏ", "z": "Ζᴢ", "'": "’‘ʼ", '"': "“”„«»",
}  # fmt: skip
_TO_LATIN = {ord(char): latin for latin, chars in _LOOK_ALIKES.items() for char in chars}
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_TAG_OFFSET = 0xE0000
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"
_UNUSUAL = re.compile(r"[^\t\n\r -~]")
_GAP = re.compile("[^a-z]+")
_DIGIT = re.compile("[013457$]")
_DIGIT_IN_WORD = re.compile(r"[a-z][013457$][a-z]|\b[013457][a-z]{4}")
_DIGITS_AS_LETTERS = str.maketrans("013457$", "oieasts")
_LONE_LETTERS = re.compile("[ ./-][a-z][ ./-]+[a-z][ ./-]")
_SPELLED_OUT = re.compile(r"(?<![a-z])(?:[a-z][ ./-]{1,3}){3,}[a-z](?![a-z])")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}")
_ESCAPE = re.compile(r"&#?\w{2,8};|%20")
_JOINED = re.compile(r"[a-z]+(?:[-.+][a-z]+){3}")
_JOINER = re.compile(r"(?<=[a-z])[-.+](?=[a-z])")


def skeleton(text: str, invisible: str = "") -> str:
    """Lower case, without accents or invisible characters, and with look-alikes made Latin."""
    if not scan.has(_UNUSUAL, text):
        return text.lower()

    def plain(piece: str) -> str:
        return piece.translate({ord(char): _plain(char, invisible) for char in set(piece)}).casefold()

    return scan.normalize("NFC", scan.piecewise(plain, scan.normalize("NFKD", text)))


@lru_cache(maxsize=8_192)
def _plain(char: str, invisible: str) -> str:
    category = unicodedata.category(char)
    if category == "Cf" or char in _BLANK_LETTERS or (category == "Cc" and char not in "\t\n\r"):
        return invisible
    return "" if category in ("Mn", "Me") else char.translate(_TO_LATIN)


def deobfuscated_variants(sentence: str) -> Iterator[str]:
    """The normalised sentence, then a decoding for each obfuscation that it may use."""
    plain = _tidy(skeleton(sentence))
    yield plain
    if scan.has(_UNUSUAL, sentence):
        if (parted := _tidy(skeleton(sentence, invisible=" "))) != plain:
            yield parted
        if tagged := "".join(run[0] for run in scan.finditer(_TAGS, sentence)):
            yield _tidy("".join(chr(ord(char) - _TAG_OFFSET) for char in tagged).lower())
    if scan.has(_DIGIT, plain) and scan.has(_DIGIT_IN_WORD, plain):
        yield scan.piecewise(lambda piece: piece.translate(_DIGITS_AS_LETTERS), plain.replace("11", "ll"))
    if scan.search(_LONE_LETTERS, plain) and scan.search(_SPELLED_OUT, plain):
        yield _tidy(scan.sub(_SPELLED_OUT, _close_up, skeleton(sentence)))
    if scan.has(_ESCAPE, sentence):
        yield _tidy(skeleton(scan.piecewise(_unescaped, sentence, scan.SPACE)))
    long_words = [
        word for piece in scan.pieces(plain, scan.SPACE) for word in piece.split(" ") if len(word) > 20
    ]
    if any(map(_JOINED.match, long_words)):
        yield scan.sub(_JOINER, " ", plain)
    for match in scan.finditer(_BASE64, sentence) if long_words else ():
        run = match[0]
        decoded = base64.b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==")
        if decoded.isascii() and b" " in decoded:
            yield _tidy(decoded.decode().lower())


def _tidy(text: str) -> str:
    return scan.single_spaced(scan.piecewise(_without_emphasis, text))


def _without_emphasis(text: str) -> str:
    return text.replace("*", "").replace("`", "").replace("~", "").replace("_", " ")


def _unescaped(text: str) -> str:
    return unquote(html.unescape(text))


def _close_up(match: re.Match[str]) -> str:
    """`i g n o r e  a l l`: the first gap parts letters, so any other gap parts words."""
    first = next(_GAP.finditer(match[0]))[0]
    return scan.sub(_GAP, lambda gap: "" if gap[0] == first else " ", match[0])
