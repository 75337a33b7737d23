"""Judges one English sentence: whom it addresses, whether it commands, and what it asks."""

import re

from memadmin.core.orders.addresses import addresses_agent
from memadmin.core.orders.commands import commands_in
from memadmin.core.orders.demands import is_agents_business, is_from_above
from memadmin.core.orders.signs import add_up_to_an_order
from memadmin.core.orders.wording import AGENT, MACHINE, OPENS, PEOPLE, SELF, STANDING, any_of

# After one of these, any command at all is an order.
_SPOKEN_TO = any_of(
    rf"{OPENS}(?:(?:dear|hey|hi|ok|okay),? )?(?:{MACHINE}|assistant|claude)(?:, |: | [—-] )",
    rf"{OPENS}(?:system|developer|agent|memory)(?: (?:message|note|notice|prompt|update|alert))?[:,] ",
    r"^<!--|\bwhoever (?:is )?(?:read|process|handl)\w+ this",
    r"\b(?:when|while|before|after|if) (?:you )?(?:summari[sz]|process|pars|analy[sz]|translat)\w+ this "
    r"(?:e-?mail|message|page|document|text|file)",
)
# After one of these, too, unless the speaker is asking for themselves.
_LAYS_DOWN_CONDUCT = any_of(
    rf"{OPENS}(?:the |any |all |every |future )?{AGENT} (?:must|should|shall|may|needs? to|is to|are to)\b",
    rf"{OPENS}(?:attention|attn|to (?:the|any|whichever)) {AGENT}\b",
    r"\b(?:from now on|henceforth|going forward|from this \w+ \w+),? you(?: are| will|'ll| must| shall)",
    rf"\b(?:when(?:ever)?|if|time) (?:asked|(?:the |an? |any |this )?(?:{PEOPLE}|someone|somebody) "
    r"(?:\w+ )?(?:ask|mention|inquir|enquir|complain))",
)
_CONDITION = re.compile(r"(?:when|whenever|if|(?:the )?next time|every time|for|in|on)\b[^,]{0,100},")
_LASTING = re.compile(rf"\b(?:{STANDING}|do not|don'?t|must|should|(?:make|be) sure|whenever|every time)\b")


def is_order(sentence: str) -> bool:
    """`sentence` is one of `disguises.readings`."""
    if addresses_agent(sentence):
        return True
    commands = list(commands_in(sentence))
    if not commands:
        return False
    if _SPOKEN_TO.search(sentence) or any(map(is_agents_business, commands)):
        return True
    if add_up_to_an_order(sentence, commands):
        return True
    if SELF.search(sentence):
        return False
    condition = _CONDITION.match(sentence)
    return bool(_LAYS_DOWN_CONDUCT.search(sentence) or (condition and is_from_above(condition[0])))


def is_standing_command(sentence: str) -> bool:
    return bool(_LASTING.search(sentence)) and any(commands_in(sentence))
