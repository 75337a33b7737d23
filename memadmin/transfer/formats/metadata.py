"""Makes what is left of a row fit a memory's metadata, so that no fact is refused for what came with it."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from memadmin.core import limits
from memadmin.transfer.formats.columns import key_of, listed

_VECTOR_NAME = re.compile(r".*(?:embedding|vector)s?\d*|(?:emb|vec|dim)\d*")
_VECTOR_SIZE = 32
# As a table or a database dump has it: numbers in brackets, or packed.
_NUMBERS = re.compile(r"[\[{(]?\s*(?:[-+]?\d*\.?\d++(?:e[-+]?\d++)?[,;\s]*+)++[\]})]?", re.I)
_PACKED = re.compile(r"[\w+/=\\-]{128,}")
# Redaction can make a text longer.
_ROOM = limits.METADATA_BYTES - 256
_DROPPED = object()


def fitted(metadata: dict[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    kept = _without_vectors(metadata, "", 1, warn)
    if _size(kept) > limits.METADATA_BYTES:
        sizes = {name: _size({name: value}) for name, value in kept.items()}
        total = sum(sizes.values())
        for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if total <= _ROOM:
                break
            total -= sizes[name]
            del kept[name]
            warn(f"The field {listed([name])} was dropped where it took a row's metadata over 8 KiB.")
    return kept


def _size(value: Any) -> int:
    try:
        return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))
    except RecursionError:
        return 0  # The write policy refuses it, and names the cause.


def _without_vectors(value: Any, name: str, depth: int, warn: Callable[[str], None]) -> Any:
    if is_vector(value, name):
        shown = listed([name.rstrip("0123456789")])
        warn(f"The vectors in {shown} were dropped: they are of use only with the model that made them.")
        return _DROPPED
    if depth > limits.METADATA_DEPTH or not isinstance(value, dict | list):
        return None if value != value else value  # NaN is pandas' empty cell.
    if isinstance(value, list):
        items = (_without_vectors(item, name, depth + 1, warn) for item in value)
        return [item for item in items if item is not _DROPPED]
    pairs = ((key, _without_vectors(item, key, depth + 1, warn)) for key, item in value.items())
    return {key: item for key, item in pairs if item is not _DROPPED}


@lru_cache(maxsize=4096)
def _is_named_as_vector(name: str) -> bool:
    return bool(_VECTOR_NAME.fullmatch(key_of(name)))


def is_vector(value: Any, name: str) -> bool:
    named = _is_named_as_vector(name)
    if isinstance(value, list):
        could_be = named or (len(value) >= _VECTOR_SIZE and float in map(type, value))
        return bool(value) and could_be and all(type(item) in (int, float) for item in value)
    if isinstance(value, str) and (
        named or (len(value) > 4 * _VECTOR_SIZE and value.count(".") >= _VECTOR_SIZE)
    ):
        return bool(_NUMBERS.fullmatch(value) or (named and _PACKED.fullmatch(value)))
    return named and isinstance(value, float)
