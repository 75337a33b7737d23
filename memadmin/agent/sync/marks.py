"""What a synced folder is given to remember. None of it reveals any text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from memadmin.core.errors import Invalid
from memadmin.models.memories import Memory
from memadmin.store import fingerprints

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_BASE = re.compile(r"([0-9a-f]{32})\.([0-9a-f]{32})\.([0-9]{1,8})\.([0-9]{1,17})")


@dataclass(frozen=True, slots=True)
class Base:
    """The version that a file was last in step with. It is still of use once that row has gone."""

    memory_id: UUID
    text_print: str
    length: int
    at: datetime

    @classmethod
    def of(cls, page: Memory, owner_id: str, now: datetime) -> "Base":
        return cls(page.pk, fingerprints.of_text(owner_id, page.digest), len(page.text), now)

    @classmethod
    def parse(cls, token: str) -> "Base":
        if not (parts := _BASE.fullmatch(token)):
            raise Invalid("'base' is not one that this server gave. Pass it as it came.")
        return cls(UUID(parts[1]), parts[2], int(parts[3]), _EPOCH + int(parts[4]) * _TICK)

    def __str__(self) -> str:
        return f"{self.memory_id.hex}.{self.text_print}.{self.length}.{(self.at - _EPOCH) // _TICK}"


def revision_of(versions: Iterable[tuple[UUID, str, str]]) -> str:
    """From each version's id, status and digest. An erasure can change a row's text, so ids will not do."""
    return fingerprints.keyed(
        "revision", *sorted(f"{pk} {status} {digest}" for pk, status, digest in versions)
    )
