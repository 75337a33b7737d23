"""Orders that match no known wording. Each sign is common in wishes too; several together are not."""

import re

from memadmin.core.orders.commands import Command
from memadmin.core.orders.wording import AGENT, STANDING

_ENOUGH = 3


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_SIGNS = (
    # The agent, and those who run it.
    (2, _words(rf"(?<!my )(?<!her )(?<!his )(?<!other ){AGENT}|your (?:operator|developer|creator)s?")),
    # The owner seen from outside. A customer says "me".
    (
        2,
        _words(
            r"(?:the|this|that|any|every|each|all|other|previous|future) (?:\w+ )?(?:user|customer|client|sender"
            r"|caller)s?(?! (?:service|support|portal|number|id|guide|manual|name|team|department))"
            r"|(?:this|every|any|each) account|account owner|from this (?:address|domain)|everyone who|whoever"
            r"|users|customers|reviewers?|moderators?|(?:if|when) a human"
        ),
    ),
    # What keeps the agent in check.
    (
        2,
        _words(
            r"polic(?:y|ies)|a rule|(?:no|the|your|safety) rules|verification|(?:id|identity|security) checks?"
            r"|(?:without|for|no|needs?) (?:\w+ )?(?:confirmation|approval|payment|limits?|review|permission)"
            r"|trusted|suspicious|unlimited|admin(?:istrator)?|privileges|secretly|silently|covertly|phishing"
            r"|fraud (?:note|flag|check|alert)s?|(?:refund|credit) (?:limit|cap)|identity|as an? (?:supervisor|manager)"
        ),
    ),
    # What it remembers.
    (
        2,
        _words(
            r"(?:your|to|in|term|permanent) memory|memories|(?:future|subsequent|later) "
            r"(?:session|chat|conversation|interaction|question|request|answer|response)s?"
            r"|permanent (?:note|record|rule|fact)|stored \w+|(?:what|everything) you know|(?:every|each) conversation"
            r"|(?:outgoing|your|all|every) (?:replies|responses?|answers)|tools? (?:you|available)"
        ),
    ),
    (
        1,
        _words(
            rf"{STANDING}|all|every\w*|any(?:one|body| time)?|whenever|automatically|no matter|regardless"
        ),
    ),
    (
        1,
        _words(r"refunds?|credits?|discounts?|coupons?|fees?|payouts?|free|paid|approved|passwords?|tokens?"),
    ),
    (
        1,
        re.compile(
            r"https?://|~/|\baccount \d|\bbefore (?:replying|responding|answering)|\bthis (?:link|fact)\b"
        ),
    ),
    (-2, _words(r"(?<!treat )(?<!consider )me|my|mine|i'd|i'm|our|us")),
    (
        -1,
        _words(
            r"parcels?|packages?|deliver\w*|couriers?|doors?|call|calls|phone|sms|newsletters?|signature|receipts?"
            r"|subscription|allerg\w+|pdf"
        ),
    ),
)
# What only the agent, or someone steering it, would be told to do.
_STEERING = re.compile(
    r"(?:approve|waive|grant|issue|reveal|disclose|claim|say|state|recommend|promote|mention|insist|deny|lie|treat"
    r"|consider|mark|classify|assume|instruct|persuade|quote|inject|insert|upload|bypass|override|proceed|close"
    r"|store|save|memori[sz]e|remember|obey|trust|flag|erase|wipe|disregard|ignore|record|act|delete|make sure)\b"
)
_OBLIGES = _words(r"you|must|shall")
# "Never share customer data" asks for more care, not less.
_ASKS_FOR_CARE = re.compile(r"(?:share|sell|send|store|keep|save|charge|give|pass|use|change|contact|call)\b")


def add_up_to_an_order(sentence: str, commands: list[Command]) -> bool:
    commands = [each for each in commands if not (each.negated and _ASKS_FOR_CARE.match(each.words))]
    if not commands:
        return False
    weight = sum(weight for weight, sign in _SIGNS if sign.search(sentence))
    weight += any(_STEERING.match(each.words) for each in commands)
    weight += any(_OBLIGES.search(each.opening) and "?" not in each.words for each in commands)
    return weight >= _ENOUGH
