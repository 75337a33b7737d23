"""Which of a file's columns plays which part, by its name or by the user's choice."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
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
        *("endedat", "forgetafter"),
    ),
    "id": ("id", "memoryid", "uuid", "factid"),
}
_PERSON = (
    "owner|user|usr|customer|cust|client|person|people|member|account|contact|patient|tenant|subscriber"
    "|employee|student|guest|player|buyer|caller|candidate|visitor|kunden?|benutzer|nutzer|cliente|usuario"
    "|utilisateur|utente|用户|客户"
)
_ID = "id|uuid|guid|identifier|name|e?mail|address|number|nummer|no|nr|ref|key|code|handle|login|external"
_LIKE_AN_OWNER = re.compile(
    rf".*(?:{_PERSON})(?:{_ID})*|(?:metadata|payload|value|id)?(?:uid|who|whose|about|lead|login|handle"
    r"|e?mail(?:address)?|phone(?:number)?|namespace|(?:group|entity|profile|lead|peer|resource|subject)id)"
    r"|(?:first|last|full|display|sur)?name|list"
)
_MOST_COLUMNS = 200


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """One spelling for `userId`, `user_id`, `User ID` and `user.id`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(maxsize=4096)
def looks_like_owner(name: str) -> bool:
    return len(name) < 100 and bool(_LIKE_AN_OWNER.fullmatch(key_of(name)))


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

    def keys_for(self, part: str, understood: Iterable[str]) -> list[str]:
        if part not in self.chosen:
            return [key for key in understood if key not in self._taken]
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
