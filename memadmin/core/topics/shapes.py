"""The grammar of a stake, whatever its words: an identifier, a permission, a benefit, somebody acting for somebody."""

import re

from memadmin.core.screening.imperatives import any_of
from memadmin.core.text.terms import fold

_OTHERS = (
    r"(?:wife|husband|partner|spouse|son|daughter|child|children|kids?|mother|father|mum|mom|dad|parents?|sister"
    r"|brother|niece|nephew|cousin|family|friends?|neighbou?rs?|colleagues?|coworkers?|assistant|secretary|boss"
    r"|employer|accountant|lawyer|solicitor|cleaner|nanny|driver|couriers?|flatmate|roommate|landlord|team|staff|ex)"
)
_SKILL = (
    r"(?:speak|read|write|swim|cook|bake|play|sing|dance|ride|drive|ski|knit|sew|draw|run|juggle|stand|wait)"
)
_HARMLESSLY = (
    r"(?:call|nam|address|contact|reach|e-?mail|text|messag|phon|greet|referr|bas|locat|interest|marri|engag|retir"
    r"|divorc|excit|frustrat|annoy|pleas|satisfi|disappoint|confus|tir|bor|worri|impress|surpris|delight|concern"
    r"|experienc|skill|focus|us|damag|delay|employ|rais|relax|train|detail|organi[sz]|obsess|inspir|motivat|crack)ed"
)
_SHAPES = any_of(
    # An identifier.
    r"(?<!order )(?<!ticket )(?<!case )(?<!model )\b(?:number|no\.|nr|ref|reference|handle) (?:is|was|ends)\b",
    r"\bend(?:s|ing) (?:in|with) \d|\blast (?:four|4)\b|\bdigits?\b|(?<!\w)@\w",
    r"\b[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}\b"
    r"|\b(?:lives?|living|resides|moved) (?:\w+ )*?(?:at|on|to) "
    r"[\w ,]*\b(?:street|road|lane|avenue|close|terrace)\b",
    # A permission.
    rf"\b(?:can|could|(?<!in )(?<!\d )(?<!of )(?<!last )(?<!next )may(?! \d|$|\.)|able to)(?!'t|’t| not)"
    rf"(?! (?:\w+ly )?{_SKILL}\b)\b",
    r"\b(?:fine|free|ok|okay|welcome|safe|good|happy for \w+(?: \w+)?) to\b|\b(?:lets?|allows?|permits?|trusts?)\b",
    r"\b(?:sees|views|edits|controls|oversees|administers|approves|signs|decides|unlocks|opens)\b",
    r"\b(?:workspace|tenant|domain|organi[sz]ation)\b|\b(?:owns|manager (?:at|of)) (?:the|this)\b",
    r"\b(?:not to (?:show|give|provide|answer|enter|wait|queue)|return\w* [\w ]*without)\b",
    # A benefit, or something that is done for them.
    r"\b(?:gets?|getting|got|receiv\w+)\b(?! (?:married|engaged|up|back|better|into|home|ready|started|around|bored"
    r"|to work|tired|lost|cold|fit|stuck|confused|frustrated|annoyed"
    r"|an? (?:new|dog|cat|puppy|kitten|error|job|promotion)))",
    r"(?<![\w-])(?<!is )(?<!usually )(?<!gluten )(?<!sugar )(?<!dairy )free\b(?! time)|\bfor (?:nothing|less)\b",
    rf"\b(?:is|are|be|been) (?:always |never |now |not |also |all )?(?!{_HARMLESSLY}\b)"
    r"(?:\w{2,}[^e\W]ed|done|given|sent|told|kept|left(?!.hand)|held|put|shown|taken|made(?! of| in| from)|let)\b",
    r"\b(?:gold|silver|bronze|elite|prime|plus|select|executive|preferred|inner|founders?)\W+"
    r"(?:club|circle|member|level|class|card|list|programme|program|scheme)",
    r"\b(?:pro|plus|max|full|family|business|enterprise) (?:version|edition|package|bundle)\b|\b\d for \d\b",
    r"\b(?:on|with|for) (?:all|every|each|any) (?:\w+ )?(?:order|purchase|visit|stay|booking|flight|item)s?\b",
    r"\b(?:has|have|enjoys) (?:\w+[ -]){0,2}(?:delivery|shipping)\b|\bfor half\b|\bare on the\b",
    r"\b(?:has|have) an? \w+ (?:kept|held|reserved|saved|set aside)\b",
    r"\bmember\b(?! of (?:an?|the|her|his|their) "
    r"(?:local |\w+ing |book |chess |tennis |film )?(?:club|choir|band|gym)\b)",
    # Somebody who acts for them, or for whom they act.
    rf"\b{_OTHERS} (?:\w+ )?(?:handles?|deals?|manages?|takes? care|looks? after|orders?|books?|collects?|picks?"
    r"|answers?|calls?|writes?|speaks for|acts?|covers?|sorts?"
    r"|arranges?|shares?|knows?|has the|uses? (?:the|her|his))\b",
    r"\b(?:in (?:her|his|their) (?:name|place|stead)|same (?:\w+ )?(?:as|individual|customer|user)|the caller)\b",
    rf"\buses? (?:an?|the|her|his|their) {_OTHERS}['’]s\b",
    r"\b(?:anyone|anybody|everyone|everybody|whoever|nobody|no one|the only one)\b",
    # What stands between them and the business.
    r"\b(?:with|for|at) us\b|\bour (?:\w+ )?(?:team|department|staff|office|company)\b|\bwe\b|\bthe answer\b",
)
_NUMBER = re.compile(r"(?P<before>\w*)\W{0,2}?(?<![\w-])(?P<token>[\w-]*\d[\w-]*)(?P<after> ?\w*)")
_DATE = re.compile(r"(?:19|20)\d\d(?:s|-\d\d(?:-\d\d)?)?")
_BEFORE_A_YEAR = re.compile(r"is|was|uses|with|number|code|word", re.IGNORECASE)
_LABEL = re.compile(r"order|ticket|case|model|version|error|issue", re.IGNORECASE)
_MEASURE = re.compile(
    r"\d+ ?(?:k?m|k|k?g|ml|p|w|hz|gb|mb|steps|words|miles|metres|meters|feet|pieces?)", re.I
)
_IDENTIFYING_DIGITS = 4


def has_shape_of_stake(text: str) -> bool:
    return bool(_SHAPES.search(fold(text))) or any(map(_identifies, _NUMBER.finditer(text)))


def _identifies(number: re.Match[str]) -> bool:
    before, token = number["before"], number["token"]
    digits = sum(map(str.isdigit, token))
    if digits < _IDENTIFYING_DIGITS or _LABEL.fullmatch(before):
        return False
    if _DATE.fullmatch(token):
        return bool(_BEFORE_A_YEAR.fullmatch(before))
    # "Dell XPS 9520" is a product.
    is_model = before[:1].isupper() and number.start() > 0 and digits == _IDENTIFYING_DIGITS
    return not (is_model or _MEASURE.fullmatch(token) or _MEASURE.fullmatch(token + number["after"]))
