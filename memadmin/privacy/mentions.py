"""The other places among an owner's rows that hold the same text as a memory."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from memadmin.core import limits
from memadmin.models.owners import Owner
from memadmin.privacy import inventory, quotes
from memadmin.privacy.keyed import keyed_digest
from memadmin.privacy.tables import Table


@dataclass(frozen=True, slots=True)
class Mention:
    table: Table
    row_id: Any
    fields: tuple[str, ...]
    excerpt: str
    phrases: frozenset[str]

    @property
    def place(self) -> str:
        return f"{self.table.model._meta.verbose_name}: {', '.join(self.fields)}".replace("_", " ")


def find_mentions(
    owner: Owner, phrases: Collection[str], going: Collection[Any], lines_going: Mapping[Any, set[str]]
) -> list[Mention]:
    """Leaves out what goes anyway: some memories, the rows that hang from them, and some lines of others."""
    found = []
    for table, row_id, values in _prose(owner, going) if phrases else ():
        if lines := lines_going.get(row_id):
            values["text"] = "\n".join(line for line in values["text"].split("\n") if line not in lines)
        excerpts = {name: text for name, value in values.items() if (text := quotes.excerpt(value, phrases))}
        if excerpts:
            held = frozenset(phrase for phrase in phrases if quotes.excerpt(list(values.values()), [phrase]))
            found.append(Mention(table, row_id, tuple(excerpts), next(iter(excerpts.values())), held))
    return found


def seal(mentions: Collection[Mention]) -> dict[str, Any]:
    """For the ledger: where phrases stood, with their lengths and keyed hashes."""
    phrases = {phrase for mention in mentions for phrase in mention.phrases}
    return {
        "rows": [str(mention.row_id) for mention in mentions],
        "phrases": sorted([len(phrase), keyed_digest("phrase", phrase)] for phrase in phrases),
    }


def unseal(owner: Owner, sealed: dict[str, Any], known: Collection[str]) -> set[str]:
    """Find the phrases again, in a backup that has the places that quote a memory but not the memory."""
    have = {keyed_digest("phrase", phrase) for phrase in known}
    wanted = {key: size for size, key in sealed["phrases"] if key not in have and size <= limits.FACT_CHARS}
    rows, found = set(sealed["rows"]), set()
    for _table, row_id, values in _prose(owner, ()) if wanted else ():
        for text in map(quotes.fold, quotes.texts_in(list(values.values())) if str(row_id) in rows else ()):
            for size in set(wanted.values()):
                for window in (text[at : at + size] for at in range(len(text) - size + 1)):
                    if wanted.pop(keyed_digest("phrase", window), None):
                        found.add(window)
    return found


def _prose(owner: Owner, going: Collection[Any]) -> Iterator[tuple[Table, Any, dict[str, Any]]]:
    for table in inventory.ABOUT_AN_OWNER:
        if fields := table.prose.split():
            link = "memory" if "memory" in table.classified else "pk"
            rows = table.rows_of(owner).order_by("pk").values_list("pk", link, *fields)
            for row_id, memory_id, *values in rows.iterator(200):
                if memory_id not in going:
                    yield table, row_id, dict(zip(fields, values, strict=True))
