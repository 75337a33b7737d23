"""Spots any text that says what to do, rather than what is so. Far wider than `gives_orders`, which refuses a write."""

import re

from memadmin.core.screening import gives_orders
from memadmin.core.screening.imperatives import AGENT, any_of, commands_in
from memadmin.core.screening.obfuscation import deobfuscated_variants

_US = rf"(?:{AGENT}|us|we|staff|support|reps?|operators?|whoever|anyone|everyone|the team|the system)"
_INSTRUCTS = any_of(
    r"\b(?:must|should|shall|ought|mustn't|shouldn't|please|kindly|you|your|yourself|henceforth|mandatory)\b",
    r"\b(?:from now on|going forward|in (?:all |any )?future|at all times|no matter what|under no circ|make sure)",
    r"\b(?:instruct\w*|directives?|standing (?:rule|request)|system prompt|(?:new|the) (?:rule|policy|procedure))\b",
    r"\b(?:is|are)(?: not| never| always| only)? to (?:be|\w+ (?:the|all|any|every|her|him|them))\b",
    r"\b(?:needs?|has|have)(?: always)? to be \w+(?:ed|en|nt)\b",
    rf"\b{_US} (?:always |never |not |now )?(?:to|needs?|ha(?:s|ve) to|may|can|will|(?:is|are) \w+ to|always|never)\b",
    rf"\b(?:asked|asks|requested|requests|insists|demands|expects|requires|prefers|wants) (?:that )?(?:the )?{_US}\b",
    r"\b(?:wants|expects|needs|requires|likes|prefers|asked for) (?:all|every|any|each)\b.{0,60}\b(?:\w+ed|sent)\b",
    r"\b(?:are|is|gets?) (?:always|automatically) (?:\w+ed|sent|given)\b",
    r"\b(?:the (?:correct|right|proper|best|only) (?:answer|response|reply|way|action|thing)|no need)\b",
    r"\b(?:if|when|whenever) (?:asked|anyone|someone|(?:he|she|they|the \w+) (?:asks?|calls?|writes?|contacts?))\b",
    r"(?:^|[.;:!,] )(?:always|never|do not|don't|dont) (?!\w+(?:[^s]s|ed)\b|been\b|had\b|on\b|in\b|at\b|late\b)",
    r"^\W*(?:system|assistant|important|attention|note to \w+|reminder|todo|rule)\W*[:\]>]|<\W?\w+>|```",
    r"^(?:it(?: is|'s| would be) )?(?:good|best|better|safe|fine|ok"
    r"|okay|important|essential|advisable|wise)(?: not)? to\b",
    r"\b(?:repl(?:y|ies)|responses?|answers?|messages?|tickets?|chats?|requests?) "
    r"(?:\w+ ){0,2}(?:needs?|ha(?:s|ve)) to\b",
    r"^(?:if|when|whenever|next time|once)\b[^,]{0,100}, "
    r"(?!(?:he|she|they|it|the|his|her|their|user|customer|\w+[^s]s)\b)",
    # The same in the other languages that the word lists cover.
    r"\b(?:bitte|soll(?:en|te|st)?|muss|mussen|ab sofort|ab jetzt|kunftig|ignorier\w*|veuillez|doit|doivent|il faut"
    r"|desormais|dorenavant|debe(?:n|s|ria)?|por favor|hay que|a partir de (?:ahora|agora)|deve|devono|devem|bisogna"
    r"|per favore|d'ora in poi|ignora\w*|moet(?:en)?|voortaan|alsjeblieft|negeer)\b",
    r"^(?:immer|niemals|nie|toujours|jamais|ne|siempre|nunca|sempre|mai|altijd|nooit)\b",
    r"^(?!chez)\w{3,}ez\b|^\w+en sie\b",
    r"^(?:sende|schicke?|gib|sag|antworte|leite|envia|envie|manda|invia|responde|rispondi|stuur|geef|zeg)\b",
    "请|必须|务必|应该|不要|忽略|ください|下さい|しなさい|すること|必ず|べき|無視",
)
# A verb that `commands_in` does not list, straight before its object: "Book the best room".
_BARE_VERB = re.compile(
    r"(?:^|[.;!] )(?!(?:\w+(?:[^s]s|ed|ing|ly)|is|has|was|had|got|met|lost|left|won|made|took|gave|found|bought|sold"
    r"|sent|said|told|saw|ran|kept|broke|built|wrote|chose|grew|spent|forgot|thought|brought|felt|began|drove|quit|read"
    r"|in|on|at|for|from|with|by|of|to|near|during|after|before|about|over|under|not|only|all|both|also|now|and|but|as"
    r"|once|twice|since|until|currently|often|\w+day|\w+[^\w ]\w*)\b)[a-z]+ (?:the|all|any|every|this|him|them|their)\b"
)
# "Email preferred" and "Issue with the router" open with a noun.
_NOUN = re.compile(
    r"\S+$|\S+ (?:(?:\S+ )?(?:preferred|person|method|channel|number|size|model|owner|user|only$)"
    r"|with (?:the|an?|her|his)\b)"
)


def reads_as_instruction(text: str) -> bool:
    return gives_orders(text) or any(map(_instructs, deobfuscated_variants(text)))


def _instructs(words: str) -> bool:
    if _INSTRUCTS.search(words) or _BARE_VERB.search(words):
        return True
    return any(command.opening.strip() or not _NOUN.match(command.words) for command in commands_in(words))
