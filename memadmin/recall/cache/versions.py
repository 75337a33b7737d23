"""The version on an owner's row, by which a process can tell what has changed since it read their memories.

`recent_changes` reads `token ids token ids token`: the last few versions, and the memories that changed between
them. Tokens are random, since a counter would come round again after a rollback.
"""

import secrets
from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID, uuid4

from memadmin.models import Owner

VERSION_FIELDS = ("generation", "recent_changes")
# About 40 writes. A small owner is quickly read again, so their row carries less.
_MOST_CHARS, _CHARS_FOR_A_MEMORY = 1_700, 2
_MOST_LISTED = 8
TOKEN_CHARS = 8

# The first and the last id of some memories, in hex.
Span = tuple[str, str]


class Version(NamedTuple):
    generation: UUID | None
    recent_changes: str

    @classmethod
    def of(cls, owner: Owner) -> "Version":
        return cls(owner.generation, owner.recent_changes)

    def changed_since(self, earlier: "Version") -> list[Span] | None:
        """None if `earlier` is too long ago, or did not lead to this version."""
        parts, token = self.recent_changes.split(" "), earlier.recent_changes.rpartition(" ")[2]
        if self.generation != earlier.generation or token not in parts[::2]:
            return None
        lists = parts[parts.index(token) + 1 :: 2]
        return list({(span[:32], span[-32:]) for listed in lists for span in listed.split(",")})


def note_changes(owner: Owner, added: Collection[UUID], edited: Collection[UUID] = ()) -> None:
    """Call with the owner locked, and save `VERSION_FIELDS`. `added` were written at about the same time."""
    spans = [pk.hex for pk in edited]
    # Ids grow with time, so those of a batch lie together.
    spans += [f"{min(added).hex}-{max(added).hex}"] if len(added) > _MOST_LISTED else [pk.hex for pk in added]
    if not spans:
        return
    room = min(_MOST_CHARS, _CHARS_FOR_A_MEMORY * (owner.active_count + owner.claimed_count))
    log = f"{owner.recent_changes} {','.join(spans)} {new_token()}"
    while len(log) > room and " " in log:
        log = log.split(" ", 2)[2]
    owner.recent_changes = log


def new_token() -> str:
    """By itself in `recent_changes`, it says that any memory may have changed."""
    return secrets.token_urlsafe(TOKEN_CHARS * 3 // 4)


def start_generation(owner: Owner) -> None:
    """Rows were erased, moved or changed in bulk. Every process drops what it holds, asked for or not."""
    owner.generation, owner.recent_changes = uuid4(), new_token()
