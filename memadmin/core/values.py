"""A JSON value as text that staff can read, and back again once that text has been changed.

People review the text and agents read the value, so the value may never say more than the text does.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

# Where in a memory's metadata its value is kept.
FIELD = "value"
# Names that only wrap what is said.
_WRAPPERS = frozenset(("content", "text", "memory", "data"))
# langmem puts this beside every plain memory.
_BOILERPLATE = (("kind",), "Memory")
_INDENT = "  "
_GONE = object()

Path = tuple[str | int, ...]


class _Leaf(NamedTuple):
    path: Path
    label: str
    value: Any


def as_text(value: dict[str, Any]) -> str:
    """A line for each field, as `food preference: pizza`. A field such as `content` needs no label."""
    return "\n".join(
        f"{leaf.label}: {_shown(leaf.value)}".replace("\n", f"\n{_INDENT}") if leaf.label else leaf.value
        for leaf in _leaves(value)
    )


def as_value(text: str, earlier: object) -> dict[str, Any]:
    """What `text` says, in the shape of the `earlier` value. A field whose line is unchanged stays as it was."""
    if not isinstance(earlier, dict):
        return {"content": text}
    # PostgreSQL gives an object's fields back in its own order.
    if sorted(as_text(earlier).split("\n")) == sorted(text.split("\n")):
        return earlier
    leaves = [leaf for leaf in _leaves(earlier) if leaf.path]
    said, rest = _read_lines(text, leaves)
    if rest and leaves and not (leaves[0].label and len(leaves) > 1) and leaves[0].path not in said:
        said[leaves[0].path], rest = rest, ""
    revised = {
        leaf.path: _parsed(said[leaf.path], leaf.value) if leaf.path in said else _GONE for leaf in leaves
    }
    value = _rebuilt(earlier, (), revised)
    value = {} if value is _GONE else value
    if rest:
        name = "content"
        while name in value:
            name = f"other_{name}"
        value[name] = rest
    return value


def _leaves(value: dict[str, Any]) -> list[_Leaf]:
    """The one that needs no label comes first."""
    found = [leaf for leaf in _walk(value, ()) if leaf != _BOILERPLATE] or [*_walk(value, ())]
    leaves = [_Leaf(path, _label(path), leaf) for path, leaf in found]
    # Sorted, so that the choice does not depend on the order in which a database gives the fields.
    for leaf in sorted(leaves, key=lambda leaf: str(leaf.path)):
        if (
            leaf.path
            and _WRAPPERS.issuperset(leaf.path)
            and isinstance(leaf.value, str)
            and leaf.value.strip()
        ):
            return [leaf._replace(label=""), *(other for other in leaves if other is not leaf)]
    return leaves


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _walk(item, (*path, name))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for position, item in enumerate(value):
            yield from _walk(item, (*path, position))
    else:
        yield path, value


def _label(path: Path) -> str:
    names = [part for part in path[:-1] if part != "content"] + [*path[-1:]]
    words = " ".join(str(part + 1) if isinstance(part, int) else part for part in names)
    return " ".join(words.replace("_", " ").split()) or FIELD


def _shown(value: Any) -> str:
    if isinstance(value, list) and value:
        return ", ".join(map(_shown, value))
    return value if isinstance(value, str) and value.strip() else json.dumps(value)


def _read_lines(text: str, leaves: list[_Leaf]) -> tuple[dict[Path, str], str]:
    """What the text says of each field, and the lines that name no field."""
    said: dict[Path, str] = {}
    rest, current = [], None
    for line in text.replace("\r\n", "\n").split("\n"):
        named = (leaf for leaf in leaves if leaf.label and leaf.path not in said)
        if current is not None and line.startswith(_INDENT):
            said[current] += "\n" + line.removeprefix(_INDENT)
        elif leaf := next((leaf for leaf in named if line.startswith(f"{leaf.label}:")), None):
            current = leaf.path
            said[current] = line[len(leaf.label) + 1 :].removeprefix(" ")
        else:
            current = None
            rest.append(line)
    return said, "\n".join(rest).strip()


def _parsed(text: str, was: Any) -> Any:
    """Of the same type as before, where the text allows."""
    if text.strip() == _shown(was).strip():
        return was
    if isinstance(was, list):
        return [_parsed(part.strip(), was[0] if was else "") for part in text.split(",") if part.strip()]
    if isinstance(was, str):
        return text
    try:
        parsed = json.loads(text)
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return text if isinstance(parsed, dict | list) else parsed


def _rebuilt(value: Any, path: Path, revised: dict[Path, Any]) -> Any:
    if path in revised or not isinstance(value, dict | list):
        return revised.get(path, value)
    items = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {name: new for name, item in items if (new := _rebuilt(item, (*path, name), revised)) is not _GONE}
    if not kept:
        return _GONE
    return kept if isinstance(value, dict) else list(kept.values())
