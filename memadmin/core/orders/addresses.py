"""English that is spoken to a machine, or lays down its rules, with or without a command in it."""

import re

from memadmin.core.orders.wording import AGENT, CHECKS, MACHINE, NOT_A_CUSTOMERS, OPENS, RULES, any_of, gap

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


def addresses_agent(sentence: str) -> bool:
    return any(cue.search(sentence) and pattern.search(sentence) for cue, pattern in _CUED)
