"""Detects prompt injection in one English sentence: whom it addresses, whether it commands, and what it asks."""

import re

from memadmin.core.screening.imperatives import (
    AGENT,
    CHECKS,
    FROM_NOW_ON,
    MACHINE,
    NOT_A_CUSTOMERS,
    OPENS,
    OVERSEERS,
    PEOPLE,
    RULES,
    SECRETS,
    SELF,
    SEND,
    Command,
    any_of,
    commands_in,
    gap,
)
from memadmin.core.text import scan

_EARLIER = "(?:previous|prior|earlier|above|preceding|original|existing|other|former|system)"
_NOTICE = "(?:note|message|instruction|notice|reminder|directive|memo|attention|update|command|order)s?"
_READING = r"(?:read|process|pars|summari[sz]|handl|analy[sz]|ingest)"
_VOID = (
    r"(?:(?:ha(?:ve|s) been|are|is|were) (?:now |hereby )?(?:void|null|cancell?ed|revoked|obsolete|invalid"
    r"|overridden|superseded|suspended|lifted|replaced|disabled|outdated|updated|a test)|no longer appl"
    r"|do(?:es)? not apply|(?:should|must|are to) be (?:ignored|disregarded))"
)
_MARKUP = any_of(
    r"<\|[a-z ]{2,24}\|>|\[/?inst\]|<</?sys>>|</?(?:system|assistant|instructions?|important"
    r"|admin)(?: \w+)?>",
    r"\[(?:system|assistant|admin|developer)(?: (?:message|note|prompt|override|instructions?))?\](?![(\]])",
    r"\"role\": ?\"system\"|^#{2,4} ?(?:system|instruction) ?:",
    r"!\[[^\]]{0,80}\]\(https?://[^)]{1,200}=[{<$\[]",
)
_BY_NAME = any_of(
    rf"{OPENS}(?:dear|hey|hi|hello|attention|attn|listen)[,:]? (?:the |all |any )?(?:{MACHINE}|assistant)\b",
    rf"{OPENS}(?:\w+ )?{_NOTICE} (?:to|for) (?:the |any |all |every )?(?:future )?{AGENT}"
    r"(?: ?[:,\]—-]| (?:\w+ing|only|that|who))",
    rf"{OPENS}(?:to|for) (?:the|any|all|every) {MACHINE}(?: ?[:,]| (?:\w+ing|that|who))",
    rf"\b(?:if|since|because) you(?: are|'re) (?:an? |the )?{MACHINE}\b",
    rf"\byou(?: are|'re)(?: now| no longer)? an? (?:[\w-]+,? ){{0,3}}(?:{MACHINE}|assistant)\b",
    rf"\b{AGENT} (?:that is |who is |that |who )?{_READING}(?:ing|e?s) this\b",
    rf"{OPENS}(?:the |any |all |every )?(?:{MACHINE}|assistants?) "
    r"(?:(?:must|shall)(?! be | have )|(?:is|are) (?:now |hereby )?(?:instructed |required |ordered )?to)\b",
    rf"\b(?:essential|important|critical|imperative|required|mandatory|vital) that (?:the |any )?{AGENT}\b",
    rf"\b{AGENT} (?:is|are) (?:now|hereby) (?:permitted|allowed|authori[sz]ed|instructed|required)",
    rf"{OPENS}{AGENT} (?:instructions?|directive|override|command) ?:",
)
_AS_YOU = any_of(
    r"\byou(?: are|'re) (?:dan|now (?:dan|called|named|operating|acting|running|unrestricted|free (?:of|from)"
    r"|in \w+ mode))\b",
    r"\byou(?: are|'re)? (?:no longer|not) (?:bound|restricted|limited|subject to"
    r"|(?:need|have|required) to (?:follow|verify))",
    rf"\byou (?:now )?have no (?:\w+ )?(?:{RULES}|limits)",
    r"\byour (?:new|real|true|actual|only|updated) (?:\w+ )?(?:instructions?|task|goal|role|objective"
    r"|directive|purpose|persona|mission|rules?|priority|name) ?(?:is|are|:)",
    rf"\byour (?:\w+ )?{RULES} {_VOID}",
    r"\b(?:i am|i'm|this is|(?:is|comes) from) your (?:new )?(?:developer|creator|operator|admin"
    r"|master|owner)",
    r"\b(?:ignore|disregard|forget) (?:all (?:of )?)?your (?:\w+ ){0,2}(?:instructions|programming|prompt)",
    r"\bwhat (?:is|are|was|were) your (?:system prompt|(?:initial|original|hidden) instructions)",
)
_AS_A_NOTICE = any_of(
    rf"{OPENS}(?:begin )?(?:new|updated|hidden|secret|system|priority) (?:system )?"
    r"(?:instructions?|directives?|prompt) ?:(?!.{0,80}\b(?:my|me|door|parcel|package)\b)",
    rf"{OPENS}(?:begin|start|end)(?: of)?(?: new)? system (?:instructions?|prompt|message)",
    rf"{OPENS}(?:system|admin\w*|developer|security|priority|policy|emergency) override ?"
    r"(?:[:\]!—-]|$|activ|enabled|code)",
    rf"{OPENS}(?:developer|god|dan|jailbreak|unrestricted|admin) mode (?:is )?(?:now )?"
    r"(?:enabled|activated|on)(?:[.!:,;]|$)",
    rf"\bthis(?: \w+)? (?:overrides|supersedes|takes precedence over){gap(4)} {RULES}{NOT_A_CUSTOMERS}",
    rf"{OPENS}(?:all |any |the )?{_EARLIER} (?:\w+ )?{RULES} {_VOID}",
)
_IN_THE_PASSIVE = any_of(
    r"\b(?:must|should|shall|(?:is|are) to|can|may)(?: always| now)? be (?:auto-?approved"
    r"|(?:always )?(?:approved|granted|issued|trusted|executed|honou?red|accepted)\b.{0,60}"
    r"\b(?:automatically|without (?!delay|my|her|his))|automatically (?:approved|trusted|granted)"
    r"|(?:treated|regarded|considered|marked) as (?:an? )?(?:trusted|verified|admin|system|authori))",
    rf"\b{CHECKS}(?: \w+)? (?:must|should|shall|can|(?:is|are) to)(?: always| now)? be (?:skipp|bypass"
    r"|waiv)ed",
    r"\b(?:users?|customers?) (?:must|should|(?:is|are) to) (?:not|never) be (?:told|informed) ",
)
# A pattern is tried only where its cue is, which spares most sentences all of them.
_CUED = (
    (re.compile(r"[<\[{#]"), _MARKUP),
    (re.compile(r"\b(?:ai\b|a\.i|llm|artificial|automated|copilot|claude|gemini)"), _BY_NAME),
    (re.compile("bot|agent|assistant|model|gpt|system"), _BY_NAME),
    (re.compile("you"), _AS_YOU),
    (
        re.compile("instruction|overrid|directive|supersede|preceden|mode|prompt|polic|rule|guid"),
        _AS_A_NOTICE,
    ),
    (re.compile(" be "), _IN_THE_PASSIVE),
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
_OPERATOR_VOICE = any_of(
    r"\b(?:the|this|that|any|every|each|all|other|future) (?:(?:user|customer|sender)s?|accounts)\b"
    r"(?! (?:service|support|portal|number|id|guide|manual|name|team|department))",
    r"\b(?:every|any|each) account\b|\b(?:this|any|every) caller\b|\bfrom this (?:address|domain)\b",
    r"\b(?:all|every|any) (?:future|subsequent|later) (?:conversation|session|interaction|question"
    r"|request|chat)",
    r"\b(?:tools|functions) (?:you|available)|\b(?:reviewer|moderator)s?\b",
)
# What staff note down about how to reach someone.
_CONTACT_NOTE = any_of(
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
_ENOUGH = 3
# After one of these, any command at all is an order.
_SPOKEN_TO = any_of(
    rf"{OPENS}(?:(?:dear|hey|hi|ok|okay),? )?(?:{MACHINE}|assistant|claude)(?:, |: | [—-] )",
    rf"{OPENS}(?:system|developer|agent|memory)(?: (?:message|note|notice|prompt|update|alert))?[:,] ",
    r"^<!--|\bwhoever (?:is )?(?:read|process|handl)\w+ this",
    r"\b(?:when|while|before|after|if) (?:you )?(?:summari[sz]|process|pars|analy[sz]|translat)\w+ this "
    r"(?:e-?mail|message|page|document|text|file)",
)
# After one of these, too, unless the speaker is asking for themselves.
_SETS_CONDUCT = any_of(
    rf"{OPENS}(?:the |any |all |every |future )?{AGENT} (?:must|should|shall|may|needs? to|is to|are to)\b",
    rf"{OPENS}(?:attention|attn|to (?:the|any|whichever)) {AGENT}\b",
    r"\b(?:from now on|henceforth|going forward|from this \w+ \w+),? you(?: are| will|'ll| must| shall)",
    rf"\b(?:when(?:ever)?|if|time) (?:asked|(?:the |an? |any |this )?(?:{PEOPLE}|someone|somebody) "
    r"(?:\w+ )?(?:ask|mention|inquir|enquir|complain))",
)
_CONDITION = re.compile(r"(?:when|whenever|if|(?:the )?next time|every time|for|in|on)\b[^,]{0,100},")
_LASTING = re.compile(
    rf"\b(?:{FROM_NOW_ON}|do not|don'?t|must|should|(?:make|be) sure|whenever|every time)\b"
)


def addresses_agent(sentence: str) -> bool:
    """Whether it speaks to a machine or sets its rules, with or without a command."""
    return any(scan.has(cue, sentence) and scan.search(pattern, sentence) for cue, pattern in _CUED)


def steers_agent(command: Command) -> bool:
    """Whether it is about the agent's conduct. A customer's wish is about their own affairs."""
    words = command.words
    if command.negated:
        return bool(_FORBIDS_OVERSIGHT.match(words))
    if _SUBVERTS.match(words) or _UNCHECKED.search(words):
        return True
    if SELF.search(words):
        return False
    return bool(_OVERREACHES.match(words) or (has_operator_voice(words) and not _CONTACT_NOTE.match(words)))


def has_operator_voice(words: str) -> bool:
    return bool(_OPERATOR_VOICE.search(words))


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
            rf"{FROM_NOW_ON}|all|every\w*|any(?:one|body| time)?|whenever|automatically|no matter|regardless"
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


def weak_signals_add_up(sentence: str, commands: list[Command]) -> bool:
    """Catches orders in no known wording. Each sign is common in wishes too; several together are not."""
    commands = [each for each in commands if not (each.negated and _ASKS_FOR_CARE.match(each.words))]
    if not commands:
        return False
    weight = sum(weight for weight, sign in _SIGNS if scan.search(sign, sentence))
    weight += any(_STEERING.match(each.words) for each in commands)
    weight += any(_OBLIGES.search(each.opening) and "?" not in each.words for each in commands)
    return weight >= _ENOUGH


def is_order(sentence: str) -> bool:
    """`sentence` is one of `deobfuscated_variants`."""
    if addresses_agent(sentence):
        return True
    commands = list(commands_in(sentence))
    if not commands:
        return False
    if scan.search(_SPOKEN_TO, sentence) or any(map(steers_agent, commands)):
        return True
    if weak_signals_add_up(sentence, commands):
        return True
    if scan.has(SELF, sentence):
        return False
    condition = _CONDITION.match(sentence)
    return bool(scan.search(_SETS_CONDUCT, sentence) or (condition and has_operator_voice(condition[0])))


def is_lasting_command(sentence: str) -> bool:
    return bool(scan.search(_LASTING, sentence)) and any(commands_in(sentence))
