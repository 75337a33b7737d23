"""Finds a long random value whose name only hints at a secret, as `ACME_KEY` does.

Hashes and ids are just as random, so the value never decides alone. Each one costs a look at a fixed stretch before it.
"""

import re
from collections.abc import Iterator

from memadmin.core.text import scan

_VALUE = re.compile(r"[A-Za-z0-9+/_-]{20,}+(?:[.~][A-Za-z0-9+/_-]{6,}+)*+={0,2}")
# Straight after `KEY=`, a value may be shorter, and hold symbols.
_AFTER_KEY = re.compile(r"(?:KEY|[Kk]ey)[\"']? ?[=:] ?[\"']?(?P<value>[!#-&(-_a-~]{16,200}+)")
_NOT_ONE_VALUE = re.compile(r"://|[&;,][\w-]+=|^\$[{(]|^\w+[.(\[]\w*[a-z]{3}|^base64:|[,;)}]$")
_LOOK_BACK = 100
_NAME = r"(?:(?<![\w.-])(?P<before>\w++) )?(?<![\w.-])(?P<name>[\w.-]++)"
_ASSIGNED = re.compile(rf"{_NAME}(?:[\"'] value=)?[\s\"'`*\[\]|=:,>]{{1,12}}+(?:base64:)?\Z")
_SPOKEN = re.compile(
    r"(?:(?<![\w.-])(?P<before>\w++) )?\b(?P<name>key|token|secret|schlüssel|clé|clave|chave),?"
    r"(?: (?:for|to|of|that|they|we|you|she|he|i|it['’]s|api|de|für|pour|para)(?: [\w.-]++){0,4}?)?"
    r"(?: (?:is|was|now|ist|lautet|est|es|é):?|:) [\"'`]?\Z",
    re.I,
)
# What can stand between a name and its value without naming anything else: signs, an aside, a type, `value`.
_BRIDGED = re.compile(
    rf"{_NAME}(?P<bridge>(?:[ \t\"'`*\[\]{{}}|=:,<>?&→–—-]|\([^()\n]{{1,30}}\)(?: is)?|\(|\n *(?=value|default)"
    r"|(?<=[-_][Kk][Ee][Yy]) to\b|\b(?:value|val|default|body|[Ss]tr(?:ing)?|d['’]API)\b){1,40}+)\Z"
)
# `getKey("…")` and `KeyError("…")` are given an id.
_TAKES_A_SECRET = re.compile(r"\b(?:set|with|use|auth|api|access)\w*(?:key|token|secret)\([\"']", re.I)
_NAMED_AFTERWARDS = re.compile(
    r"[\"'`]? (?:is|as) (?:the|my|our|your|her|his|their) (?!page |next |sync )(?:[\w-]+ )?"
    r"(?:(?:api|access|secret|private|licen[cs]e) key|token|secret|password)(?= (?:for|to|of|in|on)\b|[.,;]|$)",
    re.I | re.M,
)
# Places where only a credential goes.
_SIGNING_IN = re.compile(
    r"(?:\bcurl\b.* (?:-u|--user) ?|\blogin\b.* -p ?|\bCookie: (?:.*; )?[\w.-]*(?:sess|sid|auth)\w*="
    r"|\b(?:access|authori[sz]ation) code(?: is)?:? )[\"']?\Z",
    re.I,
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][a-zß-ÿ]*")
_SECRET = frozenset(
    """key keys apikey appkey token tokens secret secrets password passwd credential credentials schlüssel clé clave
    chave""".split()  # noqa: SIM905
)
# These mean other things too, so they count only at the end of a setting's name.
_SECRET_ENDINGS = frozenset(
    [
        "pass",
        "pwd",
        "pat",
        "auth",
        "salt",
        "pepper",
        "seed",
        "cred",
        "creds",
        "hmac",
        "psk",
        "signing",
        "sessionid",
    ]
)
# Before that word, these make it something that anyone may know.
_OPEN = frozenset(
    """public pub publishable site host cache idempotency dedup dedupe deduplication primary foreign partition sort
    range row object blob bucket file routing lookup unique project issue item record message page next
    continuation sync""".split()  # noqa: SIM905
)
# After it, these make the value a thing about the secret.
_ABOUT = frozenset(
    """id ids name url uri path file dir arn hash sha md digest checksum fingerprint thumbprint address contract
    mint vault ring store ref version prefix public pub""".split()  # noqa: SIM905
)
_ID_SHAPED = re.compile(r"(?:[A-Za-z]{1,12}-)*+[0-9a-fA-F-]+")
_FILE_ENDING = re.compile(r"\.[a-z][a-z0-9]{1,4}\b")
_TURN = re.compile(r"(?=[a-z][A-Z]|[A-Za-z][0-9]|[0-9][A-Za-z])")
_WORDS = re.compile(r"(?:[A-Z]|(?<![A-Za-z0-9]))(?=[a-z]*[aeiou])[a-z]{3,12}+")
_JUDGED_CHARS = 200


def find_random_values(text: str) -> Iterator[tuple[int, int]]:
    for match in scan.finditer(_VALUE, text):
        start, end = match.span()
        lead = text[max(0, start - _LOOK_BACK) : start]
        if text.endswith(":-", 0, start + 1):  # The shell's ${NAME:-default}.
            start += 1
        if not _is_random(match[0][:_JUDGED_CHARS]) or _FILE_ENDING.match(text, end):
            continue
        if lead.endswith(("=' ", '=" ')):  # That quote closes a string, as in `git log -S'KEY=' COMMIT`.
            continue
        names = (pattern.search(lead) for pattern in (_ASSIGNED, _SPOKEN))
        is_named = any(named and _names_a_secret(named, match[0]) for named in names)
        if is_named or _is_named_from_afar(lead, match) or _SIGNING_IN.search(lead):
            yield start, end
    for match in scan.finditer(_AFTER_KEY, text):
        value, start = match["value"], match.start("value")
        if value.islower() or value.isupper() or _NOT_ONE_VALUE.search(value) or not _is_random(value):
            continue
        named = _ASSIGNED.search(text[max(0, start - _LOOK_BACK) : start])
        if named and named["name"].lower() != "key" and _names_a_secret(named, value):
            yield match.span("value")


def _is_named_from_afar(lead: str, value: re.Match[str]) -> bool:
    if _NAMED_AFTERWARDS.match(value.string, value.end()):
        return True
    named = _BRIDGED.search(lead)
    if not named or (named["name"].lower() == "key" and (named["before"] or "").lower() != "api"):
        return False
    is_a_call = named["bridge"].startswith("(")
    return (not is_a_call or bool(_TAKES_A_SECRET.search(named[0]))) and _names_a_secret(named, value[0])


def _is_random(value: str) -> bool:
    """Words change between small letters, capitals and digits far less often."""
    turns = len(_TURN.findall(value)) / len(value)
    if value.islower() or value.isupper():
        return turns >= 0.12 and "/" not in value
    return turns >= 0.15 and sum(map(len, _WORDS.findall(value))) < 0.65 * len(value)


def _names_a_secret(named: re.Match[str], value: str) -> bool:
    name = named["name"]
    words = [word.lower() for word in _WORD.findall(name)]
    at = max((n for n, word in enumerate(words) if word in _SECRET), default=None)
    is_setting = len(words) > 1 or name.isupper()
    if words and words[-1] in _SECRET_ENDINGS and (is_setting or named.string.endswith("=")):
        at = len(words) - 1
    if at is None or _ABOUT.intersection(words[at + 1 :]):
        return False
    if (words[at - 1] if at else (named["before"] or "").lower()) in _OPEN:
        return False
    if not _ID_SHAPED.fullmatch(value):
        return True
    # Hexadecimal is as often a hash, and a UUID a row's key, so the name must be a setting's.
    return name.isupper() if "-" in value else is_setting
