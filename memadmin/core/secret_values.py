"""Tells a secret from what stands in its place in prose, templates and code."""

import re

_PLACEHOLDER = re.compile(
    r"^(?:[<\[{(]|\$[{(]|\$[A-Za-z_]+$|\$[A-Z_0-9]+$|%[({sw]|%\w+%|#\{|[*•]{3})|\.\.\.|…|x{4}|\*{4}"
    r"|^(?:your|my|some|the)[_-]|^your|[_-]here$|(?<![a-z0-9])example|placeholder|redacted|change[_-]?me"
    r"|replace[_-]?me|dummy"
    r"|^(?:pass(?:word|wd)?|pwd?|secret|token|x+)$",
    re.I,
)
_CODE = re.compile(
    r"^[A-Za-z_][\w.:]*[(\[<]"  # a call, an index or a generic type
    r"|^[A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_]\w*)+$"  # an attribute
    r"|^[A-Z]+[0-9]?(?:_[A-Z]+[0-9]?)+$|^_*[a-z]+(?:_[a-z]+)+$"  # a constant or a variable
    r"|^(?:[~.]{0,2}/[\w.-]+)(?:/[\w.-]*)*(?<![A-Za-z0-9]{16})$|^[a-z][a-z0-9+]*://|^arn:|^[=&*!"
    r"|>-]+[A-Za-z]*$"
)
_MEASURE = re.compile(
    r"[0-9]{1,3}[+%]?(?:-?[a-z]+|-[0-9]{1,3})?(?:-[a-z]+)*|[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?"
    r"|v?[0-9]+(?:\.[0-9]+)+"
    r"|(?:sha|aes|utf|md|base|pbkdf|argon|rsa|hs|rs|oauth|fido)-?[0-9]+[a-z]*(?:-\w+)*"
    r"|[^@\s]+@[a-z0-9.-]+\.[a-z]{2,}",
    re.I,
)
_BLANKED = re.compile(r"x{6}|^0+$", re.I)
_WORD_PIECE = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_SEPARATORS = re.compile(r"[-_./:]")
# What people say about a password, as opposed to what it is.
_DESCRIBING_ENDING = re.compile(
    r"(?:ed|ing|ble|ly|ive|ous|ory|ary|less|ful|ent|ant|al|ic|ado|ada|ido|ida|ée?)$"
)
_DESCRIBING = """
    abgelaufen again any bad bcrypt blank bool boolean broken bytes case common complex correct default
    due débil easy elsewhere empty enough errata faible falsch false fine forgotten forte fraca fuerte
    gone good hard here hers hidden his incorrect incorrecta incorrecte insecure invalid known long lost
    mine more new nil none not null okay old only open oublié out over plain plaintext private random
    ready reset right safe same scaduta schwach scrypt secretstr secure see segura set short sicher simple
    stale stolen str string strong tbd text that theirs there this todo true unbekannt unclear unique
    unknown unsafe unset unsicher unsure valid varchar vergessen weak what written wrong yes yours
"""
_DESCRIBING_WORDS = frozenset(_DESCRIBING.split())


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def is_code(value: str) -> bool:
    return bool(_CODE.search(value))


def looks_random(value: str) -> bool:
    """Made by a machine, unlike `sk-learn-compatible-estimators` or `ghp_xxxxxxxx`."""
    if _BLANKED.search(value) or _MEASURE.fullmatch(value):
        return False
    pieces = [piece for piece in _SEPARATORS.split(value) if piece]
    return not all(map(_is_wordlike, pieces))


def _is_wordlike(piece: str) -> bool:
    if len(piece) <= 3 or (piece.isdigit() and len(piece) <= 4):
        return True
    if not piece.isalpha():
        return False
    words = _WORD_PIECE.findall(piece)
    return sum(map(len, words)) >= len(piece) - 2 and all(len(word) < 16 for word in words)


def looks_chosen(value: str) -> bool:
    """Has the digits or symbols that people put in passwords, and that words lack."""
    if len(value) < 4 or _MEASURE.fullmatch(value):
        return False
    return any(char.isdigit() or char in "!@#$%^&*+?~" for char in value.rstrip("!?").strip("*"))


def is_plain_word(value: str) -> bool:
    """A word that could be a password, since it does not describe one."""
    word = value.lower().rstrip("!")
    if len(word) < 4 or not word.isascii() or not word.replace("-", "").replace("_", "").isalnum():
        return False
    last = word.rsplit("-", 1)[-1]
    describes = last in _DESCRIBING_WORDS or _DESCRIBING_ENDING.search(last) or "password" in word
    return not describes and not _MEASURE.fullmatch(word)
