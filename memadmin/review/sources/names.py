"""Reads the senders, domains and references that staff type or paste."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.core.sources import bare_address
from memadmin.review.sources.queries import GroupBy, example_of

Name = tuple[GroupBy, str]
DOMAIN = re.compile(r"(?:[\w-]+\.)+[^\W\d_][\w-]*|\d{1,3}(?:\.\d{1,3}){3}")
_ADDRESS = re.compile(r"[^\s@<>*]+@[\w.-]+")
_PHONE = re.compile(r"\+?[\d ().-]{6,}")
_WEB_ADDRESS = re.compile(r"https?://\S+", re.I)
# A header's label, a comment, or a quoted display name.
_NOT_AN_ADDRESS = re.compile(r'^(?:from|to|cc|reply-to|sender):\s|\([^()@]*\)|"[^"]*"\s*(?=<)', re.I)
# The surname in `Doe, Jane <jane@example.com>`.
_SURNAME = re.compile(r"(?:^|(?<=[,;]))[^,;@.<>]+,(?=[^,;@<>]+<)")
_MOST_CHARS = limits.LIST_ROWS * limits.SOURCE_REF_CHARS


def read_names(text: str, by: GroupBy | None = None) -> list[Name]:
    """An address is a sender and a domain is a domain. `by` says what anything else is."""
    limits.check_text("name", text, _MOST_CHARS, required=True)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    names: dict[Name, None] = {}
    for line in lines:
        limits.check_text("name", line, _MOST_CHARS // 10)
        names.update(dict.fromkeys(_read_line(line, by)))
        if max(len(names), len(lines)) > limits.LIST_ROWS:
            raise Invalid(f"Give at most {limits.LIST_ROWS} names at a time. Nothing was changed.")
    if not names:
        raise Invalid("Give an address, a domain or a reference.")
    return list(names)


def _read_line(line: str, by: GroupBy | None) -> Iterator[Name]:
    if by is GroupBy.REF or (by is None and not _ADDRESS.fullmatch(line) and _is_known_ref(line)):
        yield GroupBy.REF, line
    elif _PHONE.fullmatch(line) and not DOMAIN.fullmatch(line) and by is not GroupBy.DOMAIN:
        yield GroupBy.SENDER, line
    else:
        for item in re.split("[,;]", _SURNAME.sub("", _NOT_AN_ADDRESS.sub(" ", line))):
            if item := item.strip():
                yield from _read_item(item, by)


def _read_item(item: str, by: GroupBy | None) -> list[Name]:
    words = re.findall(r"<([^<>]+)>", item) or item.split()
    names = [name for word in words if (name := _read_word(word.strip(" \"'").rstrip("."), by))]
    # Words beside an address are its display name.
    if len(names) == len(words) or any("@" in name for _, name in names):
        return names
    if by is GroupBy.SENDER or (by is None and (_PHONE.fullmatch(item) or example_of(GroupBy.SENDER, item))):
        return [(GroupBy.SENDER, bare_address(item))]
    if by is None and example_of(GroupBy.REF, item):
        return [(GroupBy.REF, item)]
    raise Invalid(
        f"“{item[:80]}” is not an e-mail address or a domain, and nothing has written under that name. "
        "Correct it, or choose Sender or Reference as its kind. Nothing was changed."
    )


def _read_word(word: str, by: GroupBy | None) -> Name | None:
    if _WEB_ADDRESS.fullmatch(word):
        try:
            parts = urlsplit(word)
        except ValueError:
            return None
        if by is not GroupBy.DOMAIN and (parts.path.strip("/") or parts.query):
            return by or GroupBy.REF, word
        word = parts.hostname or ""
    name = bare_address(word)
    if DOMAIN.fullmatch(domain := re.sub(r"^\*?[@.]", "", name)):
        return GroupBy.DOMAIN, domain
    return (GroupBy.SENDER, name) if _ADDRESS.fullmatch(name) else None


def _is_known_ref(name: str) -> bool:
    """A reference can look like anything, such as `report.pdf`."""
    return bool(example_of(GroupBy.REF, name)) and not example_of(GroupBy.DOMAIN, name)
