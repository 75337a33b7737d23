"""Restores our own export: the same ids, statuses and history, in one transaction."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, islice
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, transaction
from django.db.models import Field, Model

from memadmin.access.api_keys import ensure_agent
from memadmin.access.lookups import find_owner
from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import Conflict, Forbidden, Invalid
from memadmin.core.redaction import redact
from memadmin.core.rules import procedures
from memadmin.core.text.search import stored_terms
from memadmin.models import Agent, Memory, Owner, Playbook, PlaybookVersion, Proposal, TranscriptEvent, sql
from memadmin.privacy import inventory
from memadmin.privacy.inventory import Table
from memadmin.rules.playbooks import lock_playbook
from memadmin.store.change import Change, owner_transaction
from memadmin.store.restore import refuse_erased_owner, restore_memories
from memadmin.transfer.files.json_rows import JsonFile, Row
from memadmin.transfer.files.text import text_file
from memadmin.transfer.formats import detect
from memadmin.transfer.records import Report, RowOutcome, check_version, list_names

_BATCH = 200


def restore_export(actor: Actor, location: detect.Location, *, dry_run: bool = False) -> Report:
    actor.require_admin()
    if actor.staff_id is not None:  # It brings rules that no second admin has seen.
        raise Forbidden("Restore an export from the command line.")
    with detect.opened(location) as content:
        if isinstance(content, list):
            raise Invalid("--restore takes the JSON file that `memadmin export` writes.")
        text = text_file(content)
        file = JsonFile(text, list_names())
        head = check_version(file.whole_head())
        report = Report("memadmin", dry_run, encoding=text.encoding)
        try:
            with transaction.atomic():
                with owner_transaction(actor, _new_owner(actor, head), Action.OWNER_RESTORE) as change:
                    _ExportLoader(change, report).load(file)
                transaction.set_rollback(dry_run)
        except (IntegrityError, DataError):
            raise Conflict("The export's rows clash with each other, or with ids that are in use.") from None
    return report


def _new_owner(actor: Actor, head: dict[str, Any]) -> Owner:
    owner, merged = _owner_row(actor, head, inventory.OWNER.exported), head.get("merged", [])
    if not isinstance(merged, list) or not all(
        isinstance(row, dict) and row.keys() >= {*inventory.MERGED_ID} for row in merged
    ):
        raise Invalid("The owner's 'merged' is not a list of their other ids.")
    for each in merged:
        row = _owner_row(actor, each, inventory.MERGED_ID)
        row.merged_into_id, row.linked_at = owner.pk, row.linked_at or actor.now()
        row.save(force_insert=True)
        owner.linked_ids[row.external_id] = str(row.pk)
    if merged:
        given = head["own_details"] if isinstance(head.get("own_details"), dict) else {}
        own = {name: str(given.get(name, getattr(owner, name))) for name in ("name", "email")}
        owner.own_details = own | {"paused": bool(given.get("paused"))}
    owner.save(force_insert=True)
    return owner


def _owner_row(actor: Actor, given: dict[str, Any], names: Sequence[str]) -> Owner:
    fields: dict[str, Any] = {field.name: field for field in Owner._meta.concrete_fields}
    values = {name: _value(fields[name], given[name]) for name in names if name in given}
    refuse_erased_owner(values["external_id"])
    if find_owner(values["external_id"]):
        raise Conflict("This owner is already here. Leave --restore out to add what they lack.")
    return Owner(**{"created_at": actor.now(), **values}, changed_at=actor.now())


class _ExportLoader:
    def __init__(self, change: Change, report: Report) -> None:
        self._change, self._report = change, report
        self._tables = {table.category: table for table in inventory.exported_tables()}
        self._agents: dict[str, int] = {}
        self._loaded: set[tuple[int, str]] = set()
        self._holders: dict[UUID, UUID] = {}
        self._ids: dict[type[Model], set[UUID]] = defaultdict(set)
        self._wanted: dict[type[Model], set[UUID]] = defaultdict(set)

    def load(self, file: JsonFile) -> None:
        for name, rows in groupby(file.rows(), key=lambda row: row.list_name):
            while batch := list(islice(rows, _BATCH)):
                if name in self._tables:
                    self._insert(self._tables[name], batch)
        # So that a row can never be attached to another owner's.
        for model, wanted in self._wanted.items():
            if not wanted <= self._ids[model]:
                raise Invalid(f"The export refers to a {model._meta.verbose_name} that it does not hold.")
        for name in file.head.keys() - {"format", "version", "owner", *self._tables}:
            self._report.warnings.append(f"The export's {name!r} is unknown here, and was not restored.")
        self._report.owners.setdefault(self._change.owner.external_id, self._report.counts.copy())
        self._change.note(self._change.owner, memories=len(self._ids[Memory]))

    def _insert(self, table: Table, rows: list[Row]) -> None:
        instances = [self._instance(table, row) for row in rows]
        self._ids[table.model].update(instance.pk for instance in instances)
        if table.model in (Playbook, PlaybookVersion):
            self._set_aside(instances)
        if table.model is not Memory:
            sql.insert(instances)
            return
        restore_memories(self._change, instances)
        for memory in instances:
            live = RowOutcome.STORED if memory.status == Status.ACTIVE else RowOutcome.CLAIMED
            outcome = live if memory.status in LIVE_STATUSES else RowOutcome.HISTORY
            self._report.count(self._change.owner.external_id, outcome)

    def _set_aside(self, rows: list[Any]) -> None:
        """Of two playbooks that a merge brought together, one waits on the row of its own id."""
        for row in sorted(rows, key=lambda row: getattr(row, "filed_under", None) is not None):
            if isinstance(row, PlaybookVersion):
                row.owner_id = self._holders.get(row.playbook_id, row.owner_id)
                continue
            if (row.agent_id, row.name) in self._loaded and row.filed_under in self._change.owner.pks:
                row.owner_id = self._holders[row.pk] = row.filed_under
            self._loaded.add((row.agent_id, row.name))

    def _instance(self, table: Table, row: Row) -> Any:
        if not isinstance(row.value, dict):
            raise Invalid(f"Line {row.line} is not a JSON object.")
        if table.model is Memory and "text" not in row.value:
            raise Invalid(f"Line {row.line}: 'text' is missing.")
        instance = table.model(owner=self._change.owner)
        try:
            for name in table.exported:
                field = table.model._meta.get_field(name)
                value = row.value.get(name, getattr(instance, field.attname))
                if table.model is Proposal and name == "playbook" and value is None:
                    value = self._shared_playbook_id(row.value)
                elif field.related_model is Agent:
                    value = None if value is None else self._agent_id(value)
                elif (value := _value(field, value)) and field.related_model:
                    self._wanted[field.related_model].add(value)
                if isinstance(value, str) and name in table.personal_fields:
                    value = self._redacted(value, row)
                setattr(instance, field.attname, value)
        except Invalid as problem:
            raise Invalid(f"Line {row.line}: {problem.detail}") from None
        if isinstance(instance, TranscriptEvent):
            stored = stored_terms(instance.text, self._change.policy.languages)
            instance.terms, instance.length, instance.terms_version = stored
        return instance

    def _shared_playbook_id(self, proposal: dict[str, Any]) -> UUID:
        if name := str(proposal.get("procedure") or ""):
            procedures.check_name(name)
        return lock_playbook(self._agent_id(proposal.get("agent")), None, name).pk

    def _agent_id(self, name: object) -> int:
        if not isinstance(name, str):
            raise Invalid("'agent' is not a name.")
        if name not in self._agents:
            self._agents[name] = ensure_agent(self._change.actor, name).pk
        return self._agents[name]

    def _redacted(self, text: str, row: Row) -> str:
        result = redact(text)
        for kind in result.found:
            self._report.redacted[kind].append(f"line {row.line}")
        return result.text


def _value(field: "Field[Any, Any]", written: Any) -> Any:
    try:
        value = field.to_python(written)
        field.run_validators(value)
        is_valid = (value is not None or field.null) and not (
            isinstance(value, datetime) and not value.tzinfo
        )
        is_valid = is_valid and (not field.choices or not value or value in dict(field.flatchoices))
    except (ValidationError, TypeError, ValueError, AttributeError):
        is_valid = False
    if not is_valid:
        raise Invalid(f"'{field.name}' is missing, or has a value that it cannot have.")
    if isinstance(value, str):
        limits.check_text(field.name, value, limits.PAGE_BYTES)
    return value
