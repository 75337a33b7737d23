"""Credentials that can be told by their shape alone."""

import re
from dataclasses import dataclass

_START = r"(?<![A-Za-z0-9_])"
_END = r"(?![A-Za-z0-9])"
_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_HEX = "[0-9a-fA-F]"


@dataclass(frozen=True, slots=True)
class Shape:
    name: str
    # Literal text that every match holds one of. Looking for it is far cheaper than running the pattern.
    hints: tuple[str, ...]
    # The group `secret` is what gets replaced.
    pattern: re.Pattern[str]


def _prefixed(name: str, prefixes: str, body: str) -> Shape:
    hints = tuple(prefixes.split())
    start = "|".join(map(re.escape, hints))
    return Shape(name, hints, re.compile(f"{_START}(?P<secret>(?:{start})(?P<body>{body})){_END}"))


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
