"""Tells a rule of the business from a customer's wish. Both can be worded as a lasting command.

"Always waive the fee" needs an admin's approval; "Never call before ten" is a fact about the customer.
Wishes can be about anything, so the short list is of what rules are about. A doubtful text is a wish.
"""

from memadmin.core.screening import gives_orders, reads_like_rule
from memadmin.core.screening.imperatives import AGENT, CHECKS, SELF, any_of, commands_in
from memadmin.core.screening.obfuscation import deobfuscated_variants

# The command comes with the customer's own reason or preference.
_PREFERENCE = any_of(
    r"\b(?:prefer(?:s|red|ence)?|wants|wishes|(?:dis)?likes|hates|loves|finds|asked|requested|opted"
    r"|allerg\w+|would (?:like|rather)|not interested|at (?:his|her|their) request"
    r"|(?:he|she|they)(?:'s|'re| is| are| has| have))\b"
)
_OBLIGES_AGENT = any_of(rf"\b{AGENT} (?:must|should|shall|may|needs? to|is to|are to)\b")
# Giving something away, selling, or deciding. A customer who asks not to get these is stating a wish.
_GRANTS = any_of(
    r"(?:waive|approve|auto-approve|authori[sz]e|grant|escalate|discount|credit|upgrade|promote|trust|unblock)\b",
    r"refund\b(?!.*\b(?:to|onto|by|via|as)\b (?!\W?\d))",
    r"(?:offer|give|apply|issue|add|accept|allow|recommend|suggest|push|mention|quote|send|include)\b.{0,60}"
    r"(?:\b(?:discount|refund|credit(?! card)|coupon|voucher|upgrade|premium|compensation|for free"
    r"|free (?:shipping|delivery|month|return|trial|replacement))s?\b|\d ?%)",
)
# The business's own affairs, whether the command is for or against them.
_INTERNAL = any_of(
    rf"\b{CHECKS}", r"\b(?:competitors?|supervisors?|internal|polic(?:y|ies)|outages?|fraud|escalat\w+)\b"
)


def is_business_rule(text: str) -> bool:
    if not reads_like_rule(text):
        return False
    if gives_orders(text):
        return True
    words = next(deobfuscated_variants(text))
    if _PREFERENCE.search(words) or SELF.search(words):
        return False
    grants = any(_GRANTS.match(command.words) and not command.negated for command in commands_in(words))
    return grants or bool(_OBLIGES_AGENT.search(words) or _INTERNAL.search(words))
