"""A proposed fix: edits that name the exact versions they were made for."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Protocol, Self
from uuid import UUID


class Op(StrEnum):
    CREATE = "create"
    REWRITE = "rewrite"
    RETRACT = "retract"
    # Supersede a duplicate.
    FOLD = "fold"
    RENEW = "renew"
    # Changes nothing, but the fix applies only while this row is active.
    KEEP = "keep"


class Target(Protocol):
    @property
    def id(self) -> UUID: ...
    @property
    def text(self) -> str: ...
    @property
    def digest(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Edit:
    op: str
    memory: str = ""
    digest: str = ""
    # A rewrite puts `text` in place of this range, so that a small fix to a long page stays small.
    start: int = 0
    end: int = 0
    text: str = ""
    subject: str = ""
    path: str = ""
    # The fix still applies if this row has gone by then.
    optional: bool = False

    @classmethod
    def of(cls, op: Op, target: Target, **fields: Any) -> Self:
        return cls(op.value, str(target.id), target.digest, **fields)

    @classmethod
    def rewriting(cls, target: Target, new: str, **fields: Any) -> Self:
        old = target.text
        start = _common_prefix_length(old, new)
        tail = _common_prefix_length(old[start:][::-1], new[start:][::-1])
        span = {"start": start, "end": len(old) - tail, "text": new[start : len(new) - tail]}
        return cls.of(Op.REWRITE, target, **span, **fields)

    def applied_to(self, old: str) -> str:
        if self.op in (Op.RETRACT, Op.FOLD):
            return ""
        return old[: self.start] + self.text + old[self.end :]

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def _common_prefix_length(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low
