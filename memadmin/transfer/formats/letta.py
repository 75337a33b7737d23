"""A Letta agent file: its blocks, attached files and skills become pages."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from memadmin.core.paths import ROOT
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.formats.columns import key_of, listed
from memadmin.transfer.formats.fields import Fields, Items, ReadContext, front_matter, with_places
from memadmin.transfer.formats.lifetime import read_dates, read_status
from memadmin.transfer.formats.page_stores import FileNames, fit_name
from memadmin.transfer.formats.plain_rows import finish, read_fact
from memadmin.transfer.records import LeftOut, Record, Skip, Unreadable

_BLOCKS = ("blocks", "core_memory", "memory_blocks")
_PASSAGES = ("passages", "archival_memory", "archival_memories")
_NOT_MEMORIES = ("messages", "tools", "mcp_servers", "groups")
LISTS = (*_BLOCKS, *_PASSAGES, *_NOT_MEMORIES, "agents", "files", "skills", "sources")
_LIST_OF = {key_of(name): name for name in LISTS} | {"": "blocks"}


def read_letta(file: JsonFile, context: ReadContext) -> Items:
    return _Reader(context).read(file.with_lists(LISTS))


class _Reader:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._block_names, self._file_names, self._skill_names = FileNames(), FileNames(), FileNames()

    def read(self, file: JsonFile) -> Items:
        counts = Counter[str]()
        readers: dict[str, Callable[[Fields, str], Items]] = {
            **dict.fromkeys(_BLOCKS, self._block),
            **dict.fromkeys(_PASSAGES, self._passage),
            "files": self._file,
            "skills": self._skill,
        }
        for place, row in with_places(chain.from_iterable(map(_with_inner_rows, file.rows()))):
            name = _LIST_OF[key_of(row.list_name)]
            counts[name] += 1
            try:
                yield from readers[name](Fields(row.value, self._context), place) if name in readers else ()
            except Unreadable as problem:
                yield problem.at(place)
        unread = [f"{counts[name]:,} in {listed([name])}" for name in _NOT_MEMORIES if counts[name]]
        unread += [f"{len(v):,} in {listed([k])}" for k, v in file.head.items() if v and isinstance(v, list)]
        if unread:
            self._context.warn(f"These are not memories, and were not read: {', '.join(unread)}.")
        if counts["agents"] > 1:
            self._context.warn(
                f"The file has {counts['agents']:,} agents, whose blocks all go to one owner. "
                "If they serve different people, export each agent by itself."
            )

    def _block(self, fields: Fields, place: str) -> Items:
        label, value, description = fields.required("label"), fields.text("value"), fields.text("description")
        text = front_matter(name=label, description=description) + value if description else value
        yield _page(fields, place, f"{self._block_names.fresh(label)}.md", text)

    def _passage(self, fields: Fields, place: str) -> Items:
        yield replace(finish(fields, read_fact(fields)), place=place, original_id="")

    def _file(self, fields: Fields, place: str) -> Items:
        name = fields.text("originalfilename", "filename", "name").replace("\\", "/").rpartition("/")[2]
        if not (text := fields.text("content")).strip():
            raise Skip("It is an attached file whose text is not in the export.")
        stem = self._file_names.fresh(name.removesuffix(".md"))
        yield _page(fields, place, f"files/{stem}.md", text)

    def _skill(self, fields: Fields, place: str) -> Items:
        folder, files = self._skill_names.fresh(fields.required("name")), fields.take("files")
        if not files or not isinstance(files, dict):
            raise Skip("It is a skill whose files are not in the export.")
        page = _page(fields, place, f"skills/{folder}", "")
        for name, text in files.items():
            path = "/".join(map(fit_name, filter(None, name.replace("\\", "/").split("/"))))
            yield (
                replace(page, path=f"{page.path}/{path}", text=text)
                if isinstance(text, str)
                else LeftOut(place, Unreadable.outcome, "A file of this skill is not text.")
            )


def _page(fields: Fields, place: str, path: str, text: str) -> Record:
    record = Record(place=place, owner=fields.owner(), path=f"{ROOT}/{path}", text=text)
    read_dates(fields, record)
    read_status(fields, record, ())
    return finish(fields, record)


def _with_inner_rows(row: Row) -> Iterator[Row]:
    """An agent can hold its blocks and messages itself."""
    yield row
    if key_of(row.list_name) == "agents" and isinstance(row.value, dict):
        memory: Any = row.value.get("memory")
        for name, items in (row.value | (memory if isinstance(memory, dict) else {})).items():
            if key_of(name) in _LIST_OF and isinstance(items, list):
                yield from (Row(row.line, name, item) for item in items)
