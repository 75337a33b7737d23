"""Finds credentials: by their shape, or by the words that stand before them."""

import re
from collections.abc import Iterator

from memadmin.core.secret_values import is_code, is_placeholder, is_plain_word, looks_chosen, looks_random
from memadmin.core.token_shapes import PRIVATE_KEY, SHAPES

Span = tuple[int, int]

_HINTED = [(hint, shape.pattern) for shape in SHAPES for hint in shape.hints]
# Every shape has a long run without white space, and ordinary sentences have none.
_LONG_RUN = re.compile(r"[!-~]{12}")
_NAMING_WORD = re.compile(
    "pass|pw|phrase|words|secret|token|key|pin|cv[vc]|code|credential|kennwort|contrase|clave|senha|wachtwoord|login"
    "|пароль|密码|密碼|密钥|パスワード|비밀번호"
)

_PASSWORD = (
    "pass(?:word|wd|phrase|code|wort)|pass phrase|pwd|kennwort|mot de passe|contraseña|senha|wachtwoord"
    "|пароль|密码|密碼|パスワード|비밀번호|(?<![a-z])pw|(?<=[a-z]_)pass|(?<=[/,;] )pass(?=[:=])"
)
_TOKEN = (
    "(?:api|access|secret|private|auth|signing|encryption|licen[cs]e|master|app|client|subscription)[ _-]?key"
    "(?:_base)?|secret|token|credentials?|密钥"
)
_NAME = f"(?:(?P<password>{_PASSWORD})|{_TOKEN})"
_VALUE = (
    r"""(?:"(?P<double>[^"\n]{1,200})"|'(?P<single>[^'\n]{1,200})'|`(?P<tick>[^`\n]{1,200})`"""
    r"""|[“‘«„] ?(?P<curly>[^”’»“\n]{1,200}?) ?[”’»“]"""
    r"""|(?P<bare>[^\s"'`\u3000-\u9fff\uff00-\uffef]{1,512}))"""
)
# A value this long is judged once, not again for each naming word inside it.
_BLOB_CHARS = 200
_QUOTED = ("double", "single", "tick", "curly")
_ASSIGNMENT = re.compile(
    rf"{_NAME}[\"'*\]]{{0,2}}(?P<sign>[ \t]{{0,8}}(?:=>|:=|[:=：])\*{{0,2}}[ \t]{{0,8}})(?={_VALUE})", re.I
)
_PURPOSE = r" (?:for|to|of|on|at|für|pour|de|del|para|do|da|от)(?: [^\s]{1,40}){1,5}?"
_IS = (
    r"(?:is|was|has been|got) (?:re)?(?:set|changed) to|is now|is still|is|was|will be"
    r"|ist|lautet|est|es|é|è"
)
_SPEECH = re.compile(
    rf"{_NAME}(?:{_PURPOSE}(?=: | (?:{_IS}):? ))?"
    rf"(?P<verb>,? (?:{_IS}|to|as|—|-):? | ?(?:是|为|為|は|는)[:：]? ?|: | )(?={_VALUE})",
    re.I,
)
_SHORT_CODE = re.compile(
    r"(?:\b(?:PIN|[Pp]in(?= (?:code|number|is)\b|:))|(?i:\b(?:cv[vc]2?|passcode|"
    r"(?:card security|verification|recovery|backup|one-time|2fa|otp|security) code)))"
    r"(?i:(?: code| number)?(?: for(?: \w{1,20}){1,3}?)?(?: is| was| ist| est| es| to)?) ?[:=]? ?"
    r"(?P<secret>[0-9]{3,8}(?:[ -][0-9]{3,4})?)(?![\w-]|[.,][0-9])"
)
_PHRASE = re.compile(
    r"\b(?:pass ?phrase(?: is|:) (?P<few>[a-z]{3,12}(?: [a-z]{3,12}){3,7})(?=[.,;]|$)"
    r"|(?:seed|recovery|mnemonic) (?:phrase|words)(?: is| are)?:? (?P<many>[a-z]{3,8}(?: [a-z]{3,8}){11,23})\b)",
    re.I | re.M,
)
_SENTENCE_WORD = re.compile(r"\b(?:the|and|not|for|with|that|her|his|your|from|when|too|very)\b")
_NAMED_AFTERWARDS = re.compile(
    r"(?<!\S)(?P<secret>\S{6,64}) is (?:my|her|his|their|our) (?:\w+ )?password(?! \w)"
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,128}:(?P<secret>[^\s/]{1,256})@(?=[\w\[])")
_COMMAND_PASSWORD = re.compile(
    r"(?:\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,64}:|\bmysql(?:dump)?\b[^\n]{0,200}? -p[\"']?"
    r"|\bsshpass -p ?[\"']?|\bIDENTIFIED BY ')(?P<secret>[^\s\"'`]{3,128})"
)
_CLAUSE_END = re.compile(r"[.!,;)]?[ \t]*(?:\r?\n|\Z)|[.!,;] | (?:and|but) ")
_NEXT_PARAMETER = re.compile(r"[&;,][\w-]{1,40}=|;[A-Z][a-z]+$")


def find_credentials(text: str) -> Iterator[Span]:
    if _LONG_RUN.search(text):
        yield from _shaped(text)
    if "curl" in text or "mysql" in text or "sshpass" in text or "IDENTIFIED" in text:
        yield from _unless_placeholder(_COMMAND_PASSWORD, text)
    if _NAMING_WORD.search(text.lower()):
        yield from _named(_ASSIGNMENT, text)
        yield from _named(_SPEECH, text)
        yield from (match.span("secret") for match in _SHORT_CODE.finditer(text))
        yield from _spoken(text)


def _spoken(text: str) -> Iterator[Span]:
    for match in _PHRASE.finditer(text):
        group = "few" if match["few"] else "many"
        if not _SENTENCE_WORD.search(match[group]):
            yield match.span(group)
    for match in _NAMED_AFTERWARDS.finditer(text):
        if looks_chosen(match["secret"]):
            yield match.span("secret")


def _shaped(text: str) -> Iterator[Span]:
    for pattern in {pattern for hint, pattern in _HINTED if hint in text}:
        yield from (match.span("secret") for match in pattern.finditer(text) if looks_random(match["body"]))
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in PRIVATE_KEY.finditer(text))
    if "://" in text:
        yield from _unless_placeholder(_URL_PASSWORD, text)


def _unless_placeholder(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (match.span("secret") for match in pattern.finditer(text) if not is_placeholder(match["secret"]))


def _named(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    judged_to = 0
    for match in pattern.finditer(text):
        if match.start() < judged_to:
            continue
        group = next((name for name in _QUOTED if match[name] is not None), "bare")
        value = _trimmed(match[group]) if group == "bare" else match[group]
        start = match.start(group)
        if len(value) > _BLOB_CHARS:
            judged_to = start + len(value)
        if value and not is_placeholder(value) and _is_secret(match, group, value, start + len(value)):
            yield start, start + len(value)


def _trimmed(value: str) -> str:
    """An unquoted value without the punctuation, or the further parameters, that follow it."""
    if parameter := _NEXT_PARAMETER.search(value):
        value = value[: parameter.start()]
    return value.rstrip(".,;:)]}")


def _is_secret(match: re.Match[str], group: str, value: str, end: int) -> bool:
    """The plainer the value, the more its surroundings must say that it is a secret."""
    sign, verb = match.groupdict().get("sign"), match.groupdict().get("verb")
    quoted = group not in ("bare", "tick")
    if not quoted and is_code(value):
        return False
    if not match["password"]:
        shortest = 8 if sign else 16
        return len(value) >= shortest and " " not in value and not is_code(value) and looks_random(value)
    if verb == " ":
        if quoted and " " not in value:
            return is_plain_word(value) or looks_chosen(value)
        return len(value) >= 6 and " " not in value and looks_chosen(value) and not value.isdigit()
    if looks_chosen(value) and " " not in value:
        return True
    if verb is not None and verb.strip() in ("to", "as", "-", "—"):
        return quoted
    if quoted:
        return "password" not in value.lower() and (" " in value or is_plain_word(value))
    if sign == "=":
        return is_plain_word(value)
    in_code = sign is not None and sign.strip(" \t*") not in (":", "：")
    return (
        not in_code
        and is_plain_word(value)
        and bool(_CLAUSE_END.match(match.string, end + (group == "tick")))
    )
