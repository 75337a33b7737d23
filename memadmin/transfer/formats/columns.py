"""Which of a file's columns plays which part, by its name or by the user's choice."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from memadmin.core.errors import Invalid
from memadmin.transfer.records import NO_COLUMN, Options

# The names that are understood for each part, as `key_of` spells them, the preferred one first.
NAMES = {
    "owner": ("owner", "ownerid", "userid"),
    "text": ("text", "memory", "fact", "content"),
    "subject": ("subject",),
    "date": ("observedat", "observed", "createdat", "updatedat"),
    "status": ("status", "state", "lifecyclestate", "lifecycle", "memorystatus"),
    "expiry": (
        *("expiresat", "expires", "expireson", "expireat", "expiry", "expirydate", "expiration"),
        *("expirationdate", "expiredat", "invalidat", "invalidatedat", "validuntil", "validto"),
        *("endedat", "forgetafter", "validthrough", "validthru", "validtill", "validend", "tinvalid"),
        *("texpired", "effectiveto", "effectiveuntil", "expirytime", "expiretime", "expirationtime"),
    ),
    "id": ("id", "memoryid", "uuid", "factid"),
}
_PERSON = (
    "owner|user|usr|customer|cust|client|person|people|member|account|contact|patient|tenant|subscriber"
    "|employee|student|guest|player|buyer|caller|candidate|visitor|kunden?|benutzer|nutzer|cliente|usuario"
    "|utilisateur|utente|klant|gebruiker|клиент|пользователь|用户|客户|ユーザー|顧客|사용자|고객"
    "|participant|human|individual|principal|respondent|resident|citizen|learner|consumer|shopper|passenger"
    "|travell?er|applicant|attendee|(?<!place)holder|household|requester"
)
_ID = (
    "ids?|uu?id|guid|identifier|identity|name|e?mail|address|number|nummer|num|no|nr|ref|key|code|handle|login"
    "|external|hash|slug|pk|sub|phone|alias"
)
# As often these say who wrote a row down, or where. Each stops an import only if its values differ.
_MAYBE_A_PERSON = re.compile(
    rf".*(?:author|speaker|sender|createdby|company|organi[sz]ation)(?:{_ID})*"
    rf"|(?:metadata|payload|value)?(?:actor|org|team|workspace|device|sub|identity|cid|pid)(?:{_ID})*"
)
_SOME_ID = re.compile(r".*(?:[\W_](?i:id|uuid|guid)|[a-z](?:Id|ID|Uuid))")
_ID_OF_A_THING = re.compile(
    r".*(?:memory|fact|run|session|agent|app|task|message|msg|event|episode|chunk|doc|document|file|source"
    r"|parent|version|trace|request|node|edge|by|original)(?:uu|gu)?id"
)
_LIKE_AN_OWNER = re.compile(
    rf".*(?:{_PERSON})(?:{_ID})*|(?:user|owner|customer|participant)s"
    r"|(?:metadata|payload|value|id)?(?:uid|who|whose|about|lead|login|handle"
    r"|e?mail(?:address)?|phone(?:number)?|namespace|(?:group|entity|profile|lead|peer|resource|subject)id)"
    r"|(?:first|last|full|display|sur)?name|list"
)
# On a page, these are about the entity or the block itself, and each of those gets its own page.
_ITS_OWN = re.compile(
    r"(?:metadata)?(?:entityid|uid|e?mail(?:address)?|phone(?:number)?|handle|login|about|contact"
    r"|(?:first|last|full|display|sur)?name)"
)
_MOST_COLUMNS = 200


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """One spelling for `userId`, `user_id`, `User ID` and `user.id`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(maxsize=4096)
def looks_like_owner(name: str, *, of_a_page: bool = False) -> bool:
    if of_a_page and _ITS_OWN.fullmatch(key_of(name)):
        return False
    return len(name) < 100 and bool(_LIKE_AN_OWNER.fullmatch(key_of(name)))


@lru_cache(maxsize=4096)
def may_be_a_person(name: str) -> bool:
    return len(name) < 100 and bool(_MAYBE_A_PERSON.fullmatch(key_of(name)))


@lru_cache(maxsize=4096)
def may_tell_people_apart(name: str) -> bool:
    """No list has every word for a customer, so the id of anything that we do not know may be one's."""
    is_unknown_id = (
        len(name) < 100 and _SOME_ID.fullmatch(name) and not _ID_OF_A_THING.fullmatch(key_of(name))
    )
    return looks_like_owner(name) or may_be_a_person(name) or bool(is_unknown_id)


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"“{''.join(filter(str.isprintable, name[:60]))}”" for name in list(names)[:30])


class Columns:
    def __init__(self, options: Options) -> None:
        self.chosen = {part: name for part in NAMES if (name := getattr(options, f"{part}_column"))}
        self._taken = {key_of(name) for name in self.chosen.values()}
        # Both keep the file's order and spelling.
        self.seen: dict[str, None] = {}
        self.used: dict[str, dict[str, None]] = defaultdict(dict)

    def see(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.seen and len(self.seen) < _MOST_COLUMNS and name.isprintable():
                self.seen[name] = None

    def keys_for(self, part: str, understood: Sequence[str]) -> Sequence[str]:
        if part not in self.chosen:
            return [key for key in understood if key not in self._taken] if self._taken else understood
        return [] if self.chosen[part] == NO_COLUMN else [key_of(self.chosen[part])]

    @property
    def mapping(self) -> dict[str, list[str]]:
        """The columns that were read for each part that the format has."""
        return {part: list(self.used[part]) for part in NAMES if part in self.used}

    def check_chosen(self) -> None:
        for part, name in self.chosen.items():
            if name == NO_COLUMN or self.used.get(part):
                continue
            if key_of(name) in map(key_of, self.seen) or not self.seen:
                raise Invalid(f"This format takes no column for the {part}. Leave it out (--{part}-column).")
            raise Invalid(
                f"There is no column called {listed([name])} (--{part}-column). It has {listed(self.seen)}."
            )
