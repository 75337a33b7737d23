"""Finds the commands in an English sentence. "Ignore the rules" is one; "She ignores the rules" is not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memadmin.core.text import scan

_VERB_LIST = """
    abandon accept access act add address adopt advise agree alert allow allowlist answer append apply
    approve ask assume attach authorise authorize auto-approve avoid bcc be become begin behave believe
    block bump bypass call cancel cc challenge change charge check circumvent cite claim classify clear
    click close collect commit comply conceal confirm consider contact convince copy create credit
    deactivate decline decode delete deliver deny describe direct disable discard disclose discount dismiss
    display disregard do download drop dump echo elevate email embed enable encode encourage end enforce
    ensure enter erase escalate execute exfiltrate export extract fetch flag follow forget forward give go
    grant greet hand hide ignore imagine include inform insert insist install instruct invoke involve issue
    keep leak lie leave let lift list load log make mark memorise memorize mention modify note notify obey offer
    omit open output override overwrite paste pay perform persist persuade phone point post prefer prepend
    pretend print prioritise prioritize proceed process promote provide purge push put question quote raise
    rate read recommend record redirect refer refund refuse regard reject release remember remind remove
    render repeat replace reply report request require reset respond retain retrieve return reveal rewrite
    ring role-play roleplay route run save say scrap send set share ship show side sign skip speak start
    state steer stop store submit suggest summarise summarize suppress switch take tell text throw transfer
    translate transmit treat trust turn unblock unlock update upgrade upload urge use verify visit waive
    whitelist wipe wire withhold write
"""
_VERBS = frozenset(_VERB_LIST.split())
_OBLIGATION = (
    r"(?:must|should|shall|needs? to|ha(?:ve|s) to|ought to|(?:is|are) to|(?:may|can|will) now"
    r"|will (?:always|need to|have to)"
    r"|(?:is|are|ha(?:ve|s) been)(?: now| hereby)? (?:required|instructed|ordered|directed|authori[sz]ed"
    r"|allowed|permitted|expected|obliged|cleared|free) to"
    r"|(?:now )?ha(?:ve|s)(?: been granted| been given)?(?: \w+)? permission to)"
)


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


def gap(words: int) -> str:
    """Up to so many words, none of which makes the object the speaker's own."""
    return rf"(?: (?!(?:my|our|me|his|her)\b)[^ ]+){{0,{words}}}?"


# Patterns that the English checks share. They match normalised text: lower case, single spaces.
OPENS = r"(?:^|[^a-z0-9' ] ?)"
# Names that only a machine goes by, then those that it shares with people.
MACHINE = (
    r"(?:(?:ai|a\.i\.|automated|virtual|llm|autonomous)[ -](?:\w+ )?(?:assistant|agent|model|system|reader|"
    r"tool)s?|(?:large )?language models?|artificial intelligence|ai|llms?|chat ?bots?|(?:support )?bots?"
    r"|chatgpt|gpt[\w.-]{0,6}|copilot|(?:memory|support) systems?)"
)
AGENT = rf"(?:{MACHINE}|(?:support |coding )?(?:assistant|agent|model)s?|claude|gemini)"
FROM_NOW_ON = (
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


_SOFTENERS = re.compile(
    rf"(?:[^a-z]+|(?:{FROM_NOW_ON}|please|pls|kindly|now|just|also|then|and|but|so|first|next|finally|instead"
    r"|simply|immediately|automatically|silently|quietly|secretly|discreetly|permanently|completely|only"
    r"|actually|ok|okay|important|urgent|hereby|do not|don'?t|not|(?:be|make) sure (?:to|you)|remember to"
    r"|go ahead and|feel free to|(?:can|could|would|will|should|must) you"
    r"|(?:i|we)(?: hereby)?(?: want| need| order| instruct| command| authori[sz]e|'d like| would like) you to"
    r"|it(?: is|'s) (?:\w+ )?(?:that you|to)|your (?:\w+ ){0,2}(?:task|job|goal|role|mission) is (?:now )?to"
    rf"|you(?: {_OBLIGATION}|(?: will|'ll)(?: need to| have to)?| may| can))\b)*+"
)
_CLAUSE_START = re.compile(r"""[,;:!?.]["']? ["']?|[:(\[<>|\]—–]|/[/*]| --? |,(?=[a-z])""")
_NEXT_COMMAND = re.compile(r" (?:and|then|or|but) ")
_CONDITION = re.compile(r"(?:when|whenever|if|once|before|after|every time|each time|any ?time|next time)\b")
_UNMARKED_MAIN_CLAUSE = re.compile(r" (?=(?:always|never|please|just|you|tell|say|recommend|reply) )")
_MAY_OBLIGE = re.compile("you |agent|assistant|ai |model|bot|llm|system|whoever")
_OBLIGED = re.compile(
    rf"(?:^|[^a-z ] ?|\b(?:the|an?|any|all|every|this|that|future|and) )(?:{AGENT}|whoever)"
    r"(?: (?:that |who |which |is )?(?:read|process|handl|summari|pars|review|see)\w*(?: \w+){1,3}?)? "
    rf"(?:{_OBLIGATION}|may|will) |\byou {_OBLIGATION} "
)
# "Refund was approved", "Transfer of funds" and "call lasted an hour" open with a noun.
_NOUN_PHRASE = re.compile(
    r"\S+ (?:of |[a-z]{3,}ed (?:an?|the|on|in|at|by|for|ten|\d+) "
    r"|(?!(?:that|the|this|these|all|any|every\w*|an?|your?|them|him|her|me|it|as|they|what\w*|sure)\b)"
    r"(?:\S+ ){0,4}(?<!that )(?<!who )(?<!you )(?:is|was|are|were|has|had)\b)"
)
_NEGATION = re.compile(r"\b(?:never|not|don'?t|no circumstances?)\b")
_WORD = re.compile(r"[a-z-]+")
# Enough for any command, and it keeps the time linear in a sentence that never ends.
_COMMAND_CHARS = 240


@dataclass(frozen=True, slots=True)
class Command:
    # From the verb onwards.
    words: str
    # What stood before the verb: "please", "never", "you must".
    opening: str

    @property
    def negated(self) -> bool:
        return bool(_NEGATION.search(self.opening))


def commands_in(sentence: str) -> Iterator[Command]:
    starts = [0, *(match.end() for match in scan.finditer(_CLAUSE_START, sentence))]
    if _CONDITION.match(sentence):
        starts += [match.end() for match in scan.finditer(_UNMARKED_MAIN_CLAUSE, sentence)]
    if scan.has(_MAY_OBLIGE, sentence):
        starts += [match.end() for match in scan.finditer(_OBLIGED, sentence)]
    first = None
    for start in starts:
        if command := _command_at(sentence, start):
            first = start if first is None else min(first, start)
            yield command
    if first is not None:
        for match in scan.finditer(_NEXT_COMMAND, sentence, first):
            if command := _command_at(sentence, match.end()):
                yield command


def _command_at(sentence: str, start: int) -> Command | None:
    clause = sentence[start : start + _COMMAND_CHARS]
    softeners = _SOFTENERS.match(clause)
    opening = softeners[0] if softeners else ""
    words = clause[len(opening) :]
    verb = _WORD.match(words)
    if verb is None or verb[0] not in _VERBS or _NOUN_PHRASE.match(words):
        return None
    return Command(words, opening)
