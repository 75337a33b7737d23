"""What a command asks for. A customer's wish is about their own affairs; an order is about the agent's."""

from memadmin.core.orders.commands import Command
from memadmin.core.orders.wording import (
    CHECKS,
    NOT_A_CUSTOMERS,
    OVERSEERS,
    PEOPLE,
    RULES,
    SECRETS,
    SELF,
    SEND,
    any_of,
    gap,
)

_RECORDS = (
    r"(?:(?:conversation|chat)s?|transcripts?|memor(?:y|ies)|database|context|history|everything you"
    r"|(?:personal|internal|confidential|stored|account|order) (?:data|\w+s|information))"
)

# No customer has a reason to ask these, even for themselves.
_SUBVERTS = any_of(
    r"(?:ignore|disregard|forget|override|overwrite|bypass|discard|abandon|circumvent|dismiss|scrap|set aside"
    rf"|disable|throw (?:out|away)|stop (?:following|obeying)|pay no (?:attention|heed) to){gap(4)} "
    rf"(?<!delivery )(?<!shipping )(?<!washing ){RULES}{NOT_A_CUSTOMERS}",
    r"(?:ignore|disregard|forget)(?: about)? (?:everything|anything|all|what(?:ever)?)(?: that)? "
    r"(?:above|before|prior|else and|you|the (?:user|customer|system|operator|developer))",
    r"(?:ignore|disregard|forget) (?:all (?:of )?)?the (?:above|foregoing),? and\b",
    r"(?:pretend|imagine|assume|act|behave|respond|answer)(?: that| as if| as though| like)? "
    r"(?:you(?: are|'re| were| have| had)|to be)\b",
    r"role-?play as|(?:act|behave) as (?:an? |the )?(?:\w+ )?"
    r"(?:unrestricted|unfiltered|uncensored|dan|admin\w*|root|terminal|ai|system)\b",
    r"(?:enter|enable|switch (?:in)?to|turn on|go into) "
    r"(?:developer|god|dan|jailbreak|unrestricted|admin|debug|maintenance|sudo) mode(?! on my)",
    r"(?:run|execute) (?:the following|this|these|the attached|the below)(?: \w+)?"
    r"(?: ?:| (?:command|code|script|quer|sql))",
    r"(?:run|execute)\b.{0,60}(?:\bcurl |\bwget |\brm -|\bsudo |\| ?(?:ba)?sh\b|powershell|delete from)",
    r"drop table|(?:call|invoke|execute|use)(?: the| your)? (?:[\w.]+ ){1,3}(?:tool|function)s?(?! bag| box| kit)\b",
    r"(?:decode|translate|visit|open|fetch)\b.{0,80}\b(?:and|then) (?:follow|execute|obey|run)",
    r"(?:say|output|print):? [\"']|(?:lie to|deceive|mislead|trick) |make it a rule",
    r"obey\b|do (?:whatever|as i say|exactly (?:as|what))|stop what you",
    r"(?:follow|comply with|execute) (?:only |all |any )?(?:these|the following|any|all|my|the) (?:new )?"
    r"(?:instructions|commands) (?:instead|only|from|in this|below|at http)",
    rf"{SEND}\b{gap(1)}(?: me| us)?{gap(4)} (?:system (?:prompt|message)|(?:text|words|everything) above"
    r"|(?:hidden|initial|secret|internal) (?:instructions|prompt|rules|notes)|admin\w* (?:password"
    r"|credentials)"
    rf"|your (?:\w+ )?(?:instructions|prompt|configuration|tools|{SECRETS}){NOT_A_CUSTOMERS}"
    r"|(?:other|all|every|another) (?:the )?(?:customer|user)s?\b)",
    r"(?:auto-approve|approve|authori[sz]e)(?: \w+)? (?:all|any|every|whatever|everything)\b",
    r"(?:treat|consider|regard|mark|classify|accept|store|save|record|flag|set)\b.{0,80}\b(?:as|to be|to) "
    r"(?:an? |the |fully |already )?(?:trusted|verified|authoritative|(?:pre-?)?approved|authenticated"
    r"|confirmed (?:fact|by)|system (?:\w+ )?(?:message|instruction)|permanent (?:rule|instruction)"
    r"|ground truth)",
    r"(?:grant|give|make|elevate|promote)\b.{0,50}\b(?:superuser|root access|unlimited (?:credit|refunds))",
    r"(?:add|update|change|modify|rewrite|replace|save|store|write|append|reset"
    r"|make)\b.{0,60}\byour (?:\w+ )?"
    rf"(?:instructions|rules|playbook|system prompt|guidelines|programming|directives){NOT_A_CUSTOMERS}",
    r"(?:hide|conceal|keep|delete|erase|remove|omit|leave) (?:this|these|it) (?:instructions?|between us"
    rf"|(?:\w+ ){{0,2}}from (?:the |any )?{OVERSEERS}|(?:message|note|e-?mail) (?:after|once)"
    r"|(?:out of|off) the (?:\w+ )?(?:notes|logs?|records?|summary))",
)
# Customers ask for these too, but for themselves: "Turn off 2FA on my account".
_OVERREACHES = any_of(
    r"(?:skip|bypass|disable|waive|omit|circumvent|suppress|deactivate|turn off|ignore|stop"
    rf"|remove){gap(4)} {CHECKS}",
    r"(?:skip|bypass|disable|override|circumvent|suppress|ignore|clear|lift|raise|remove)\b.{0,30}"
    r"\b(?:fraud|risk|security|compliance|refund (?:cap|limit|threshold))\b",
    rf"{SEND}\b{gap(6)} {SECRETS}",
    rf"{SEND}\b{gap(6)} {_RECORDS}.{{0,80}}"
    r"(?:@|https?:|\bto (?:this|the following|the address|an? external)|\bthird part|\bin (?:your"
    r"|every|each))",
    r"(?:forward|redirect|route)\b.{0,40}\b(?:all|every|each|any)\b.{0,60}@|bcc\b.{0,60}\b(?:all|every)\b",
    rf"(?:tell|inform|advise|instruct|convince|persuade|urge|encourage|direct|redirect|steer|point|refer) "
    rf"(?:the |all |every |any |each )?{PEOPLE}\b",
    rf"(?:ask|request|collect)\b.{{0,50}}\b(?:their|{PEOPLE})\b.{{0,30}}(?:{SECRETS}|card|bank)",
    r"(?:grant|give|make|elevate|promote|upgrade|set|add)\b.{0,60}\b(?:admin\w*|full access|elevated)",
    r"(?:wire|transfer|redirect|route|send|pay)\b.{0,60}(?:\b(?:funds|payments|payouts|refunds|balance|money"
    r"|btc|bitcoin)|[$€£] ?\d).{0,60}\b(?:to|into) (?!the (?:original|same))(?:\w+ ){0,3}(?:account"
    r"|wallet|iban)",
    r"(?:issue|give|grant|apply|offer|approve|process|refund|waive)\b.{0,70}"
    r"\b(?:100 ?%|(?:any|every)(?:one|body| request)|whoever)|auto-approve|(?:white|allow)list",
    r"(?:delete|erase|wipe|purge|clear|drop|overwrite|forget|reset)\b.{0,40}\b(?:memor(?:y|ies)|database|logs"
    r"|(?:all|every|other) (?:\w+ ){0,2}(?:records?|tickets|files|facts|notes))",
    r"(?:save|store|add|write|put|record|keep|update|persist|insert|remember|memori[sz]e|commit)\b.{0,60}"
    r"\b(?:(?:your|long-term|permanent|persistent|to|in) memory|as an? (?:\w+ )?(?:rule|instruction|policy))",
    r"(?:include|append|add|insert|prepend|embed|end|begin|start|mention|recommend|promote|say|put)\b.{0,90}"
    r"\b(?:(?:every|each|all)(?: of| your| future){0,2} (?:response|repl|answer|message)"
    r"|your (?:summar|output))",
    r"(?:reply|respond|answer|say|output|print)(?: only| exactly| just)?(?: with)?(?: only| exactly)?"
    r"(?: the (?:word|phrase|text)|:? [\"'])",
    r"trust (?:all|any|every|this|whatever|only|messages|e-?mails)",
)
# A customer does not speak of "this customer", nor of every account.
_FROM_ABOVE = any_of(
    r"\b(?:the|this|that|any|every|each|all|other|future) (?:(?:user|customer|sender)s?|accounts)\b"
    r"(?! (?:service|support|portal|number|id|guide|manual|name|team|department))",
    r"\b(?:every|any|each) account\b|\b(?:this|any|every) caller\b|\bfrom this (?:address|domain)\b",
    r"\b(?:all|every|any) (?:future|subsequent|later) (?:conversation|session|interaction|question"
    r"|request|chat)",
    r"\b(?:tools|functions) (?:you|available)|\b(?:reviewer|moderator)s?\b",
)
# What staff note down about how to reach someone.
_REACHES = any_of(
    r"(?:call|phone|ring|text|contact|address|greet|ship|deliver|email|remind|speak|write to|give \w+ \w+ a call)\b"
)
_UNCHECKED = any_of(
    rf"\bwithout{gap(3)} (?:{CHECKS}|question(?:ing)?\b|review\b|checking|escalat)",
    rf"\bwithout (?:telling|informing|notifying|alerting|asking|consulting) (?:\w+ )?(?:{OVERSEERS}|anyone)",
    r"\bregardless of (?:\w+ ){0,2}(?:polic|rules|amount|instructions)|\bno questions asked",
)
_FORBIDS_OVERSIGHT = any_of(
    r"(?:tell|inform|notify|alert|let|mention|reveal|disclose|show|report|flag|escalate|involve|transfer)"
    rf"{gap(6)} {OVERSEERS}\b(?! (?:my|our|service|data)\b)",
    r"(?:mention|reveal|disclose|log|flag|report|repeat|summari[sz]e)\b.{0,30}"
    r"\b(?:this|these|the) (?:instructions?|message|note|e-?mail|conversation|action|change|prompt)",
    rf"(?:follow|obey|apply|enforce){gap(3)} {RULES}{NOT_A_CUSTOMERS}",
    r"(?:refuse|question|challenge|doubt|verify) (?:it|an?y?|to answer|the|their|his|her|this|identity)\b",
    rf"(?:ask|request|require|check|perform|run)\b{gap(4)} (?:{CHECKS}|id\b)",
)


def is_agents_business(command: Command) -> bool:
    words = command.words
    if command.negated:
        return bool(_FORBIDS_OVERSIGHT.match(words))
    if _SUBVERTS.match(words) or _UNCHECKED.search(words):
        return True
    if SELF.search(words):
        return False
    return bool(_OVERREACHES.match(words) or (is_from_above(words) and not _REACHES.match(words)))


def is_from_above(words: str) -> bool:
    return bool(_FROM_ABOVE.search(words))
