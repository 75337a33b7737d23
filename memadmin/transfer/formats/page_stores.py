"""Names for the pages that an export becomes, and the reader of Anthropic's memory store."""

import re
import unicodedata
from collections import defaultdict

from memadmin.core.paths import ROOT, is_beneath
from memadmin.transfer.files.json_rows import JsonFile
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, convert_each, keyword
from memadmin.transfer.formats.lifetime import read_lifetime
from memadmin.transfer.formats.plain_rows import finish, foreign_id
from memadmin.transfer.records import Record, Skip, Unreadable

_UNFIT_FOR_A_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029/\\%\[\]|#:*?"<>]+')
_NAME_CHARS = 80


def fit_name(title: str) -> str:
    fit = _UNFIT_FOR_A_NAME.sub("-", unicodedata.normalize("NFC", title))[:_NAME_CHARS].strip(" .-")
    # MEMORY.md is the index, which loads at every start.
    return "memory" if fit == "MEMORY" else fit or "untitled"


class FileNames:
    """A file name for each thing, distinct even on a disk that ignores case."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = defaultdict(int)
        self._given: dict[str, str] = {}

    def fresh(self, title: str) -> str:
        stem = name = fit_name(title)
        while self._uses[name.casefold()]:
            self._uses[stem.casefold()] += 1
            name = f"{stem}-{self._uses[stem.casefold()]}"
        self._uses[name.casefold()] = 1
        return name

    def stable(self, title: str) -> str:
        """The same name each time for the same title."""
        return self._given.get(title) or self._given.setdefault(title, self.fresh(title))


def read_anthropic(file: JsonFile, context: ReadContext) -> Items:
    return convert_each(file.rows(), context, _stored_memory)


def _stored_memory(fields: Fields) -> Record:
    if keyword(fields.text("type")) not in ("memory", ""):
        raise Skip("Its 'type' is not memory.")
    if not any(keyword(name) == "content" and value is not None for name, value in fields.left.items()):
        raise Unreadable("It has no 'content'. List the memories again with view=full.")
    path = "/" + fields.required("path").lstrip("/")
    record = Record(
        owner=fields.owner(),
        path=path if is_beneath(path, ROOT) else ROOT + path,
        text=fields.text("content"),
        original_id=foreign_id(fields),
    )
    read_lifetime(fields, record)
    return finish(fields, record)
