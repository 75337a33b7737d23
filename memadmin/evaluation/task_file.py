"""Reads tasks from JSON Lines. One bad task refuses the file, since a score without it would mislead."""

import difflib
import re
from io import BytesIO
from typing import IO, Any

from memadmin.core import limits
from memadmin.core.errors import Invalid
from memadmin.evaluation.tasks import Phrase, Task
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.files.text import BAD_BYTES, text_file
from memadmin.transfer.records import Unreadable

FILE_BYTES, MOST_TASKS = 16 * limits.MIB, 10_000
_PROBLEMS_SHOWN = 5
# Each field, with the other names that people give it.
_FIELDS = {
    "id": ("name",),
    "owner": ("user_id", "customer"),
    "agent": (),
    "question": ("query",),
    "must_contain": ("must", "contains", "must_include"),
    "must_not_contain": ("must_not", "not_contains", "must_not_include"),
}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


_NAMES = {_letters(name): field for field, others in _FIELDS.items() for name in (field, *others)}


def read_tasks(file: IO[bytes], encoding: str = "") -> tuple[list[Task], list[str]]:
    """The tasks, and the names of the fields that mean nothing here."""
    content = file.read(FILE_BYTES + 1)
    if len(content) > FILE_BYTES:
        raise Invalid(f"The file is over {FILE_BYTES // limits.MIB} MiB. Split it.")
    tasks: list[Task] = []
    problems: list[str] = []
    unused: set[str] = set()
    rows = JsonFile(text_file(lambda: BytesIO(content), encoding), ["tasks"]).rows() if content else ()
    for row in rows:
        try:
            tasks.append(_task(row, unused))
        except Invalid as problem:
            problems.append(f"Line {row.line}: {problem.detail}")
        if len(tasks) > MOST_TASKS:
            raise Invalid(f"The file has more than {MOST_TASKS:,} tasks. Split it.")
        if len(problems) == _PROBLEMS_SHOWN:
            break
    if problems:
        raise Invalid(" ".join(problems))
    if not tasks:
        raise Invalid("The file has no tasks. Write one JSON object to a line.")
    return tasks, sorted(unused)


def _task(row: Row, unused: set[str]) -> Task:
    if isinstance(row.value, Unreadable):
        raise Invalid(str(row.value))
    if not isinstance(row.value, dict):
        raise Invalid("A task is a JSON object, with 'owner', 'question' and 'must_contain'.")
    fields = _known_fields(row.value, unused)
    for required in ("owner", "question"):
        if required not in fields:
            raise Invalid(f"'{required}' is missing.")
    return Task(
        name=_text("id", fields.get("id", "")) or f"line {row.line}",
        owner=_text("owner", fields["owner"]),
        question=_text("question", fields["question"]),
        must_contain=_phrases("must_contain", fields.get("must_contain", [])),
        must_not_contain=_phrases("must_not_contain", fields.get("must_not_contain", [])),
        agent=_text("agent", fields.get("agent", "")),
    )


def _known_fields(given: dict[str, Any], unused: set[str]) -> dict[str, Any]:
    fields = {}
    for name, value in given.items():
        field = _NAMES.get(_letters(name))
        if field is None:
            # A misspelt check would pass for ever.
            if near := difflib.get_close_matches(_letters(name), _NAMES, 1, 0.8):
                raise Invalid(f"There is no field {name!r}. Did you mean '{_NAMES[near[0]]}'?")
            unused.add(name)
        elif field in fields and field != "id":
            raise Invalid(f"'{field}' is given twice, once as {name!r}. Keep one.")
        elif value is not None:
            fields[field] = value
    return fields


def _text(field: str, value: Any) -> str:
    if type(value) not in (str, int):
        raise Invalid(f"'{field}' must be text. Put it in double quotes.")
    if BAD_BYTES.search(str(value)):
        raise Invalid(f"'{field}' holds bytes that are not text. Save the file as UTF-8.")
    return str(value).strip()


def _phrases(field: str, value: Any) -> tuple[Phrase, ...]:
    return tuple(tuple(_text(field, each) for each in _listed(phrase)) for phrase in _listed(value))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
