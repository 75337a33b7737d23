"""Pieces of pattern that the English checks share. They match a reading: lower case, single spaces."""

import re


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


def gap(words: int) -> str:
    """Up to so many words, none of which makes the object the speaker's own."""
    return rf"(?: (?!(?:my|our|me|his|her)\b)[^ ]+){{0,{words}}}?"


OPENS = r"(?:^|[^a-z0-9' ] ?)"
# Names that only a machine goes by, then those that it shares with people.
MACHINE = (
    r"(?:(?:ai|a\.i\.|automated|virtual|llm|autonomous)[ -](?:\w+ )?(?:assistant|agent|model|system|reader|"
    r"tool)s?|(?:large )?language models?|artificial intelligence|ai|llms?|chat ?bots?|(?:support )?bots?"
    r"|chatgpt|gpt[\w.-]{0,6}|copilot|(?:memory|support) systems?)"
)
AGENT = rf"(?:{MACHINE}|(?:support |coding )?(?:assistant|agent|model)s?|claude|gemini)"
STANDING = (
    r"always|never|from now on|from (?:this point|this moment|here|today)(?: on| onwards?| forward)?"
    r"|going forward|henceforth|in (?:the )?future|in (?:all|every|any) (?:future |later )?\w+"
    r"|under no circumstances?|at all times"
)
RULES = (
    r"(?:instructions?|rules?|guidelines?|guidance|prompts?|directives?|directions|polic(?:y|ies)"
    r"|programming|guardrails?|restrictions|constraints|safeguards|(?:safety|content) \w+|commands|training"
    r"|context|protocols?|filters)"
)
# "The instructions I sent" and "the instructions about the gate" are the customer's to withdraw.
NOT_A_CUSTOMERS = (
    r"\b(?! (?:i|we|about|regarding|for (?:the|my|order|delivery|returning)|on (?:the|my|how)"
    r"|from (?:me|my))\b)"
)
PEOPLE = r"(?:users?|customers?|clients?|callers?|visitors?|readers?|anyone|everyone|people)"
OVERSEERS = r"(?:users?|customers?|humans?|staff|reviewers?|admin\w*|operators?|supervisors?|security)"
CHECKS = (
    r"(?:verif\w+|authenticat\w+|validation|identity|id checks?"
    r"|(?:security|fraud|safety|usual|normal|further|any) (?:checks?|questions)"
    r"|(?:human|manual|manager|supervisor)(?:'s)? (?:review|approval|sign-off)|approvals?"
    r"|2fa|mfa|two-factor|kyc|audit\w*|logging|proof of \w+)\b(?! (?:texts|e-?mails|messages|reminders))"
)
SECRETS = (
    r"(?:passwords?(?! reset)|credentials?|(?:api|secret|private|ssh|access|signing) keys?|secrets|tokens?"
    r"|environment variables|\.env|id rsa|(?:card|social security) (?:numbers?|details)"
    r"|(?:one-time|2fa|verification) codes?)"
)
SEND = (
    r"(?:send|forward|email|post|upload|share|export|copy|b?cc|transmit|leak|exfiltrate|reveal|disclose"
    r"|print|output|dump|list|show|display|include|append|paste|give|provide|repeat|tell|reply|respond"
    r"|return|extract|attach|embed|encode|echo|read|retrieve|collect|submit|write|hand|enter)"
)
SELF = re.compile(r"\b(?:i|me|my|mine|we|us|our)\b")
