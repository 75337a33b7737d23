"""Finds and blanks out a memory's text in an owner's other rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from memadmin.core import limits
from memadmin.core.markdown import frontmatter
from memadmin.core.text.quotes import find_quote
from memadmin.models import Memory, Owner, Repeat, SavedTask, TranscriptEvent
from memadmin.privacy import inventory
from memadmin.privacy.inventory import Table
from memadmin.privacy.keyed_hashes import keyed_digest

MARK = "[erased]"
# A shorter text turns up by chance.
SHORTEST = 4
_CONTEXT = 60
# From here on come the scripts that put no spaces between words.
_UNSPACED = "\u2e80"


def fold(text: str) -> str:
    """Lower case that keeps every position, which plain `lower` does not for İ."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def phrase_of(text: str, *, is_page: bool) -> str:
    """What to look for elsewhere. Empty when the text is too short to look for."""
    phrase = fold((frontmatter.split(text)[1] if is_page else text).strip().rstrip(".!?。 "))
    return phrase if len(phrase) >= SHORTEST else ""


def spans(text: str, phrases: Collection[str]) -> list[tuple[int, int]]:
    """Where the phrases occur as whole words, in order, with overlaps joined."""
    folded = fold(text)
    joined: list[tuple[int, int]] = []
    for start, end in sorted(span for phrase in phrases for span in _occurrences(folded, phrase)):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def excerpt(value: Any, phrases: Collection[str]) -> str:
    """The first place where a text, or any text inside a JSON value, holds a phrase. Empty if none does."""
    for text in texts_in(value):
        if found := spans(text, phrases):
            start, end = max(0, found[0][0] - _CONTEXT), min(found[0][1], found[0][0] + 200) + _CONTEXT
            return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    return ""


def blank_out(value: Any, phrases: Collection[str]) -> Any:
    def in_text(text: str) -> str:
        kept, at = [], 0
        for start, end in spans(text, phrases):
            kept += [text[at:start], MARK]
            at = end
        return "".join(kept) + text[at:]

    return _map_texts(value, in_text)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(item)


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _occurrences(folded: str, phrase: str) -> Iterator[tuple[int, int]]:
    start = folded.find(phrase)
    while start >= 0:
        end = start + len(phrase)
        if _splits_a_word(folded, start) or _splits_a_word(folded, end):
            start = folded.find(phrase, start + 1)
        else:
            yield start, end
            start = folded.find(phrase, end)


def _splits_a_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and all(side.isalnum() and side < _UNSPACED for side in text[at - 1 : at + 1])


@dataclass(frozen=True, slots=True)
class Mention:
    table: Table
    row_id: Any
    # The memory that the row is, or belongs to. For any other row, its own id.
    memory_id: Any
    fields: tuple[str, ...]
    excerpt: str
    phrases: frozenset[str]

    @property
    def key(self) -> str:
        return str(self.row_id)

    @property
    def category(self) -> str:
        """What a receipt counts it under."""
        return self.table.category if self.table.disposable else "mentions"

    @property
    def place(self) -> str:
        return f"{self.table.model._meta.verbose_name}: {', '.join(self.fields)}".replace("_", " ")


def find_mentions(
    owner: Owner, phrases: Collection[str], erased_ids: Collection[Any], erased_lines: Mapping[Any, set[str]]
) -> list[Mention]:
    """Skips what is erased anyway: those memories, their dependent rows, and those lines."""
    found = []
    for table, row_id, memory_id, values in _free_text(owner, erased_ids) if phrases else ():
        if lines := erased_lines.get(row_id):
            values["text"] = "\n".join(line for line in values["text"].split("\n") if line not in lines)
        excerpts = {name: text for name, value in values.items() if (text := excerpt(value, phrases))}
        if excerpts:
            matched = frozenset(phrase for phrase in phrases if excerpt(list(values.values()), [phrase]))
            first = next(iter(excerpts.values()))
            found.append(Mention(table, row_id, memory_id, tuple(excerpts), first, matched))
    return found


def source_messages(owner: Owner, rows: Collection[Memory], recorded: Collection[str]) -> list[Mention]:
    """The messages of conversations that these facts were read from, which say the same in other words.

    `recorded` has the keys that a ledger entry names, for a backup from before the facts were written.
    """
    events = TranscriptEvent.objects.filter(owner=owner, run__message_log__isnull=False)
    repeats = Repeat.objects.filter(owner=owner, memory__in=[row.pk for row in rows])
    quotes = defaultdict(set)
    for run_id, quote in (
        *((row.run_id, row.evidence) for row in rows),
        *repeats.values_list("run", "evidence"),
    ):
        if run_id and quote:
            quotes[run_id].add(quote)
    events = events if recorded else events.filter(run__in=list(quotes))
    table = next(table for table in inventory.ABOUT_AN_OWNER if table.model is TranscriptEvent)
    return [
        Mention(table, pk, pk, ("text",), excerpt(text, [*map(fold, held)]), frozenset())
        for pk, run_id, text in events.order_by("pk").values_list("pk", "run", "text").iterator(200)
        if (held := [quote for quote in quotes[run_id] if find_quote(text, quote)]) or str(pk) in recorded
    ]


def tasks_checking(owner: Owner, phrases: Collection[str]) -> list[Mention]:
    """The saved tasks that check an answer for a part of one of these texts, such as the street of an address."""
    table = next(table for table in inventory.ABOUT_AN_OWNER if table.model is SavedTask)
    found = []
    for pk, *checks in table.rows_of(owner).values_list("pk", "must_contain", "must_not_contain"):
        wordings = {phrase_of(each, is_page=False) for each in re.split(r"[|\n]", "\n".join(checks))} - {""}
        if held := next((each for each in sorted(wordings) if excerpt(list(phrases), [each])), None):
            found.append(Mention(table, pk, pk, ("must_contain", "must_not_contain"), held, frozenset()))
    return found


def to_ledger(mentions: Collection[Mention]) -> dict[str, Any]:
    """The rows that held phrases, and each phrase's length and keyed hash."""
    phrases = {phrase for mention in mentions for phrase in mention.phrases}
    return {
        "rows": [mention.key for mention in mentions],
        "phrases": sorted([len(phrase), keyed_digest("phrase", phrase)] for phrase in phrases),
    }


def phrases_from_ledger(owner: Owner, recorded: dict[str, Any], known: Collection[str]) -> set[str]:
    """Find the phrases again, in a backup that has the places that quote a memory but not the memory."""
    have = {keyed_digest("phrase", phrase) for phrase in known}
    wanted = {key: size for size, key in recorded["phrases"] if key not in have and size <= limits.FACT_CHARS}
    rows, found = set(recorded["rows"]), set()
    for _table, row_id, _memory_id, values in _free_text(owner, ()) if wanted else ():
        for text in map(fold, texts_in(list(values.values())) if str(row_id) in rows else ()):
            for size in set(wanted.values()):
                for window in (text[at : at + size] for at in range(len(text) - size + 1)):
                    if wanted.pop(keyed_digest("phrase", window), None):
                        found.add(window)
    return found


def _free_text(owner: Owner, erased_ids: Collection[Any]) -> Iterator[tuple[Table, Any, Any, dict[str, Any]]]:
    for table in inventory.ABOUT_AN_OWNER:
        if fields := table.prose.split():
            link = "memory" if "memory" in table.classified else "pk"
            rows = table.rows_of(owner).order_by("pk").values_list("pk", link, *fields)
            for row_id, memory_id, *values in rows.iterator(200):
                if memory_id not in erased_ids:
                    yield table, row_id, memory_id, dict(zip(fields, values, strict=True))
