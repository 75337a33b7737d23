"""Finds credentials: by their shape, or by the words that stand before them."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass

from memadmin.core.redaction.random_values import find_random_values
from memadmin.core.text import scan

_START = r"(?<![A-Za-z0-9_])"
_END = r"(?![A-Za-z0-9])"
_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_HEX = "[0-9a-fA-F]"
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
# A regular expression that looks for secrets. Each sign is too long to turn up in one by chance.
_PATTERN = re.compile(
    r"\[\^?[^\[\]]{0,12}(?:A-Z|a-z|0-9|a-f|A-F)|\[\[:|\\[wdsS][*+{]|\(\?(?:[=!:]|P<)|\{[0-9]+,[0-9]*(?:\}|$)"
    r"|^\^?(?:\.[*+]\??|\[\^.{1,8}\][*+]|\\?\|)(?:$|[$/|)\\]|[A-Za-z_]+(?:=|$))"
)
# The quote after `"password="` closes a string. What follows it is more of the command.
_AFTER_A_STRING = re.compile(r"[ \t]|[,;)] ")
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
Span = tuple[int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """A credential that is recognised by its format alone."""

    name: str
    # Literal text that every match holds one of. Looking for it is far cheaper than running the pattern.
    hints: tuple[str, ...]
    # The group `secret` is what gets replaced.
    pattern: re.Pattern[str]
    starts_with_hint: bool = False


def _prefixed(name: str, prefixes: str, body: str) -> Shape:
    hints = tuple(prefixes.split())
    start = "|".join(map(re.escape, hints))
    return Shape(name, hints, re.compile(f"{_START}(?P<secret>(?:{start})(?P<body>{body})){_END}"), True)


def _after(name: str, hint: str, before: str, secret: str) -> Shape:
    return Shape(name, (hint,), re.compile(f"{before}(?P<secret>(?P<body>{secret}))"))


SHAPES = (
    _prefixed("OpenAI, Anthropic, OpenRouter and the like", "sk-", f"{_URLSAFE}{{20,}}+"),
    _prefixed("Stripe", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", f"{_ALNUM}{{16,}}+"),
    _prefixed("ElevenLabs and the like", "sk_", f"{_ALNUM}{{32,}}+"),
    _prefixed("AWS access key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}"),
    _prefixed("Amazon Bedrock", "ABSK", "[A-Za-z0-9+/]{60,}+={0,2}"),
    _prefixed("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", f"{_ALNUM}{{20,}}+"),
    _prefixed("GitHub fine-grained", "github_pat_", "[A-Za-z0-9_]{22,}+"),
    _prefixed("GitLab", "glpat- gldt- glrt- glptt- glcbt-", rf"{_URLSAFE}{{20,}}+(?:\.\w\w\.\w{{9}})?"),
    _prefixed("Slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", "[A-Za-z0-9-]{10,}+"),
    _prefixed("Google API", "AIza", f"{_URLSAFE}{{30,}}+"),
    _prefixed("Google OAuth", "GOCSPX- ya29. 1//0", f"{_URLSAFE}{{20,}}+"),
    _prefixed("Hugging Face", "hf_ api_org_", f"{_ALNUM}{{30,}}+"),
    _prefixed("Groq, xAI, Perplexity, Replicate", "gsk_ xai- pplx- r8_", f"{_ALNUM}{{30,}}+"),
    _prefixed("NVIDIA, Tavily, Pinecone, LangSmith", "nvapi- tvly- pcsk_ lsv2_", f"{_URLSAFE}{{28,}}+"),
    _prefixed("npm", "npm_", f"{_ALNUM}{{30,}}+"),
    _prefixed("PyPI", "pypi-AgE", f"{_URLSAFE}{{30,}}+"),
    _prefixed("RubyGems", "rubygems_", f"{_HEX}{{48}}"),
    _prefixed("Docker Hub", "dckr_pat_ dckr_oat_", f"{_URLSAFE}{{20,}}+"),
    _prefixed("SendGrid", "SG.", rf"{_URLSAFE}{{16,32}}\.{_URLSAFE}{{16,}}+"),
    _prefixed("Mailgun", "key-", f"{_HEX}{{32}}"),
    _prefixed("Brevo", "xkeysib- xsmtpsib-", f"{_URLSAFE}{{40,}}+"),
    _prefixed("Twilio", "SK", f"{_HEX}{{32}}"),
    _prefixed("Shopify", "shpat_ shpss_ shpca_ shppa_", f"{_HEX}{{32}}"),
    _prefixed("Square", "sq0atp- sq0csp-", f"{_URLSAFE}{{22,}}+"),
    _prefixed("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{40,}}+"),
    _prefixed("Databricks", "dapi", f"{_HEX}{{32}}(?:-[0-9])?"),
    _prefixed("HashiCorp Vault", "hvs. hvb.", f"{_URLSAFE}{{24,}}+"),
    _prefixed("Doppler", "dp.pt. dp.st. dp.sa.", rf"(?:[a-z_]{{1,32}}\.)?{_ALNUM}{{36,}}+"),
    _prefixed("Atlassian", "ATATT ATBB ATCTT", "[A-Za-z0-9_=-]{28,}+"),
    _prefixed("Linear, Notion, Figma", "lin_api_ ntn_ figd_", f"{_URLSAFE}{{32,}}+"),
    _prefixed("Notion, older", "secret_", f"{_ALNUM}{{43}}"),
    _prefixed("Airtable", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64}}"),
    _prefixed("HubSpot", "pat-na1- pat-eu1-", "[0-9a-f-]{36}"),
    _prefixed("Postman, New Relic", "PMAK- NRAK-", "[A-Za-z0-9-]{27,}+"),
    _prefixed("Grafana, Sentry", "glsa_ glc_ sntrys_ sntryu_", "[A-Za-z0-9_+/=]{32,}+"),
    _prefixed("Supabase, Netlify, Heroku", "sbp_ sb_secret_ nfp_ HRKU-", f"{_URLSAFE}{{28,}}+"),
    _prefixed("PlanetScale, Tailscale, Pulumi", "pscale_tkn_ pscale_pw_ tskey- pul-", f"{_URLSAFE}{{32,}}+"),
    _prefixed("Meta", "EAA", f"{_ALNUM}{{90,}}+"),
    _prefixed("age", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    _after(
        "JSON Web Token", "eyJ", f"(?<!{_URLSAFE})", rf"eyJ{_URLSAFE}{{8,}}+(?:\.{_URLSAFE}{{2,}}+){{2,4}}"
    ),
    _after("Telegram bot", ":AA", "(?<![0-9])", f"[0-9]{{8,10}}:AA{_URLSAFE}{{30,}}+"),
    _after(
        "Discord bot",
        ".",
        f"(?<!{_URLSAFE})",
        rf"[MNO][TDjz]{_ALNUM}{{22,26}}\.{_URLSAFE}{{6}}\.{_URLSAFE}{{27,}}+",
    ),
    _after("Mailchimp", "-us", _START, f"{_HEX}{{32}}-us[0-9]{{1,2}}{_END}"),
    _after("Microsoft Entra", "Q~", r"(?<![\w~.-])", r"[\w~.-]{3}[0-9]Q~[\w~.-]{31,34}"),
    _after("Azure storage", "Key=", "(?:Account|SharedAccess)Key=", "[A-Za-z0-9+/]{40,}+={0,2}"),
    _after("Signed URL", "sig=", "[?&]sig=", "[A-Za-z0-9%+/=]{40,}+"),
    _after("Signed URL", "Signature=", "[?&]X-(?:Amz|Goog)-Signature=", f"{_HEX}{{64,}}+"),
    _after("A URL's user, as in a Sentry DSN", "@", "https://", f"{_ALNUM}{{28,}}+(?=@)"),
    _after("Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/[a-z]{1,12}/", "[A-Za-z0-9/]{30,}+"),
    _after("Discord webhook", "/api/webhooks/", "/api/webhooks/[0-9]{15,22}/", f"{_URLSAFE}{{40,}}+"),
    _after(
        "Authorization header",
        "earer ",
        r"\b[Bb]earer ",
        "[A-Za-z0-9_~+/-][A-Za-z0-9_.~+/-]{14,}[A-Za-z0-9_~+/-]=*",
    ),
    _after(
        "Authorization header",
        "uthorization",
        r"uthorization[\"']?: ?[\"']?(?:Basic|Token|token) ",
        "[A-Za-z0-9+/_-]{12,}+=*",
    ),
)

_KEY_LABEL = "[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_GAP = r"(?:[\s>\"']|\\[rn])"
# A key that was cut short has no last line. A first line alone is only talk about keys.
PRIVATE_KEY = re.compile(
    f"-----BEGIN {_KEY_LABEL}"
    rf"(?:{_KEY_GAP}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}}"
    f"{_KEY_GAP}*+[A-Za-z0-9+/=]{{16,}}+"
    f"(?:(?:{_KEY_GAP}|[A-Za-z0-9+/=.])*+-----END {_KEY_LABEL}|(?:{_KEY_GAP}++[A-Za-z0-9+/=]{{16,}}+)*+)"
)


def is_placeholder(value: str) -> bool:
    return bool(scan.search(_PLACEHOLDER, value))


def is_code(value: str) -> bool:
    return bool(_CODE.search(value))


def looks_random(value: str) -> bool:
    """Made by a machine, unlike `sk-learn-compatible-estimators` or `ghp_xxxxxxxx`."""
    if scan.has(_BLANKED, value) or _MEASURE.fullmatch(value):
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


_HINTED = [(hint, shape) for shape in SHAPES for hint in shape.hints]
# Every shape has a long run without white space, and ordinary sentences have none.
_LONG_RUN = re.compile(r"[!-~]{12}")
_NAMING_WORD = re.compile(
    "pass|pw|phrase|words|secret|token|key|pin|cv[vc]|code|credential|kennwort|contrase|clave|senha|wachtwoord|login"
    "|пароль|密码|密碼|密钥|パスワード|비밀번호"
)
# No name has more characters before its naming word: "subscription key", "card security code".
_NAME_CHARS = 16

_PASSWORD = (
    "pass(?:word|wd|phrase|code|wort)|pass phrase|pwd|kennwort|mot de passe|contraseña|senha|wachtwoord"
    "|пароль|密码|密碼|パスワード|비밀번호|(?<![a-z])pw|(?<=[a-z]_)pass|(?<=[/,;] )pass(?=[:=])"
)
_TOKEN = (
    "(?:api|access|secret|private|auth|signing|encryption|licen[cs]e|master|app|client|subscription)[ _-]?key"
    "(?:_base)?|secret|(?<!page)(?<!page_)token|credentials?|密钥"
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
_STAGE = r"(?:_(?:prod(?:uction)?|stag(?:e|ing)|dev|test|live|local|old|new|value|[0-9]{1,2}))?"
_ASSIGNMENT = re.compile(
    rf"{_NAME}{_STAGE}[\"'*\]]{{0,2}}(?P<sign>[ \t]{{0,8}}(?:=>|:=|[:=：])\*{{0,2}}[ \t]{{0,8}})(?={_VALUE})",
    re.I,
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
_COMMANDS = ("curl", "mysql", "sshpass", "redis-cli", "IDENTIFIED")
_COMMAND_PASSWORD = re.compile(
    r"(?:\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,64}:|\bmysql(?:dump)?\b[^\n]{0,200}? -p[\"']?"
    r"|\bsshpass -p ?[\"']?|\bredis-cli\b[^\n]{0,200}? -a [\"']?|\bIDENTIFIED BY ')(?P<secret>[^\s\"'`]{3,128})"
)
_CLAUSE_END = re.compile(r"[.!,;)]?[ \t]*(?:\r?\n|\Z)|[.!,;] | (?:and|but) ")
_NEXT_PARAMETER = re.compile(r"[&;,][\w-]{1,40}=|;[A-Z][a-z]+$")


def find_credentials(text: str) -> Iterator[Span]:
    if scan.has(_LONG_RUN, text):
        yield from _shaped(text)
        for start, end in find_random_values(text):
            if not (is_placeholder(text[start:end]) or scan.search(_PATTERN, text[start:end])):
                yield start, end
    if commands := [scan.places_of(word, text) for word in _COMMANDS if word in text]:
        yield from _unless_placeholder(scan.matches_at(_COMMAND_PASSWORD, text, heapq.merge(*commands)))
    if _has_naming_word(text):
        starts = _near_naming_words(text)
        yield from _named(scan.matches_at(_ASSIGNMENT, text, starts))
        yield from _named(scan.matches_at(_SPEECH, text, starts))
        yield from (match.span("secret") for match in scan.matches_at(_SHORT_CODE, text, starts))
        yield from _spoken(text, starts)


def _has_naming_word(text: str) -> bool:
    return scan.has(_NAMING_WORD, scan.piecewise(str.lower, text))


def _near_naming_words(text: str) -> list[int]:
    """Where a name for a secret may start. The patterns that ignore case are slow, so they are tried only there."""
    starts: list[int] = []
    for at in range(0, len(text), scan.STEP):
        stretch = text[at : at + scan.STEP + 2 * _NAME_CHARS]
        # Through capitals, since the patterns take a dotless i or a long s for the plain letter.
        folded, end = stretch.upper().lower(), min(scan.STEP, len(stretch))
        spans = (
            [word.span() for word in _NAMING_WORD.finditer(folded)]
            if len(folded) == len(stretch)
            else [(0, end)]
        )
        done = 0
        for start, stop in spans:
            starts += range(at + max(done, start - _NAME_CHARS), at + min(stop, end))
            done = stop
    return starts


def _spoken(text: str, starts: list[int]) -> Iterator[Span]:
    for match in scan.matches_at(_PHRASE, text, starts):
        group = "few" if match["few"] else "many"
        if not _SENTENCE_WORD.search(match[group]):
            yield match.span(group)
    for match in scan.finditer(_NAMED_AFTERWARDS, text) if " password" in text else ():
        if looks_chosen(match["secret"]):
            yield match.span("secret")


def _shaped(text: str) -> Iterator[Span]:
    for shape in {shape for hint, shape in _HINTED if hint in text}:
        if shape.starts_with_hint:
            starts = heapq.merge(*(scan.places_of(hint, text) for hint in shape.hints))
            matches = scan.matches_at(shape.pattern, text, starts)
        else:
            matches = scan.finditer(shape.pattern, text)
        yield from (match.span("secret") for match in matches if looks_random(match["body"]))
    if "PRIVATE KEY" in text:
        yield from (
            match.span() for match in scan.matches_at(PRIVATE_KEY, text, scan.places_of("-----BEGIN ", text))
        )
    if "://" in text:
        yield from _unless_placeholder(scan.matches_at(_URL_PASSWORD, text, scan.places_of("://", text)))


def _unless_placeholder(matches: Iterator[re.Match[str]]) -> Iterator[Span]:
    return (match.span("secret") for match in matches if not is_placeholder(match["secret"]))


def _named(matches: Iterator[re.Match[str]]) -> Iterator[Span]:
    judged_to = 0
    for match in matches:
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
    if (not quoted and is_code(value)) or _PATTERN.search(value):
        return False
    if group != "bare" and _AFTER_A_STRING.match(value):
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
