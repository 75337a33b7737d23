"""Deletes the rows of an erasure, of memories or of an owner, and keeps them from coming back."""

import heapq
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cache
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import Case, Q, TextField, Value, When

from memadmin.core import hashes, judge
from memadmin.core.paths import INDEX_PATH, before_merge
from memadmin.core.text.terms import text_terms
from memadmin.jobs.queue import discard_for_erasure
from memadmin.models import (
    BlockLabel,
    Conversation,
    ConversationStatus,
    Import,
    JobKind,
    Memory,
    MessageLog,
    Owner,
    Proposal,
    ProposalStatus,
    Refusal,
    Repeat,
    Run,
    TranscriptEvent,
    Transition,
)
from memadmin.models.agents import UNNAMED_RUN
from memadmin.privacy import inventory
from memadmin.privacy.erasure import mentions, shared_rules
from memadmin.privacy.erasure.mentions import Mention
from memadmin.privacy.erasure.plan import ErasurePlan, chains_of, phrases_of, plan_for_rows, with_versions
from memadmin.privacy.keyed_hashes import line_digest, without_lines
from memadmin.store import delete, fingerprints
from memadmin.store.change import Change
from memadmin.store.delete import delete_findings, delete_owners_rows
from memadmin.store.fingerprints import Reason
from memadmin.store.idempotency import clear_saved_replies
from memadmin.store.plan import Effect

_COLUMNS = {"sender": "source_address", "domain": "source_domain", "ref": "source_ref"}
_SOURCED = (Memory, Refusal, Repeat, Proposal)
# A shorter id or name turns up by chance.
_SHORTEST = 3
# An erasure ends the link between ids, so each text is fingerprinted under its own and this many of the oldest.
_CROSS_PRINTED = 8
_SORTED_AT_ONCE = 5_000
_CHILDREN_FIRST = (*reversed(inventory.ABOUT_AN_OWNER), inventory.OWNER)


def clear_labels_of_owner(owner: Owner) -> None:
    """Call before the owner's rows are deleted. A block goes on holding without its label."""
    prints = map(fingerprints.short_of_owner, owner.external_ids)
    imports = Q(*(("owner_prints__contains", each) for each in prints), _connector=Q.OR)
    rows = [owner, *(Owner.with_merged.filter(pk__in=owner.pks[1:]) if owner.linked_ids else ())]
    details = [(row.external_id, row.email, row.name) for row in rows]
    own_details = [owner.own_details.get(name, "") for name in ("email", "name")]
    names = {name.casefold() for name in chain(own_details, *details) if len(name) >= _SHORTEST}
    for name in names:
        imports |= Q(file_name__icontains=name)
    Import.objects.filter(imports).update(file_name="", owner_prints="")
    labels = list(BlockLabel.objects.exclude(name=""))
    own = [label.pk for label in labels if any(name in label.name.casefold() for name in names)]
    BlockLabel.objects.filter(pk__in=own).update(name="")
    _clear_blocks_named_only_by({model: Q(owner=owner) for model in _SOURCED}, labels)


def clear_labels_of_memories(rows: Collection[Memory]) -> None:
    """Call before the rows are deleted."""
    ids = [row.pk for row in rows]
    Import.objects.filter(ref__in={row.source_ref for row in rows}).update(file_name="", owner_prints="")
    going: dict[type, Q] = {Memory: Q(pk__in=ids), Repeat: Q(memory__in=ids)}
    _clear_blocks_named_only_by(going, list(BlockLabel.objects.exclude(name="")))


def _clear_blocks_named_only_by(going: dict[type, Q], labels: list[BlockLabel]) -> None:
    """A source that also wrote about others keeps its label, as their rows name it anyway."""
    if not labels:
        return
    held = {
        pair
        for model in _SOURCED
        if model in going
        for values in model.objects.filter(going[model]).values_list(*_COLUMNS.values()).distinct()
        for pair in zip(_COLUMNS, values, strict=True)
    }
    for label in (label for label in labels if (label.kind, label.name) in held):
        named = Q(**{_COLUMNS[label.kind]: label.name}) & ~Q(**{_COLUMNS[label.kind]: ""})
        if not any(model.objects.filter(named).exclude(going.get(model, Q())).exists() for model in _SOURCED):
            BlockLabel.objects.filter(pk=label.pk).update(name="")


def ledger_target_for_memories(plan: ErasurePlan, *, everywhere: bool) -> dict[str, Any]:
    rows, matched, digests = plan.erased, plan.matched_rows, set()
    for row in rows:
        # Under its own id alone: a write is checked under all, and after a split the other never knew it.
        name = plan.owner.id_of(row.filed_under)
        digests.update(_prints_of(name, row.digest, row.path, row.fact_text))
        if (path := before_merge(row.path)) != row.path:
            digests.update(_prints_of(name, hashes.digest(row.text, path=path), path, ""))
    taken = [*plan.quotes, *(match.mention for match in plan.matches if match.ticked)]
    return {
        "memories": [str(row.pk) for row in rows],
        "chains": sorted(map(str, plan.chains)),
        "alone": [str(row.pk) for row in rows if row.chain not in plan.chains],
        "matches": [str(row.pk) for row in matched],
        "spared": sorted(map(str, _spared(plan))),
        "index_lines": {str(pk): sorted(map(line_digest, lines)) for pk, lines in plan.index_lines.items()},
        # A replay has no reader, and would take what was withheld.
        "everywhere": everywhere and not plan.withheld,
        "mentions": mentions.to_ledger(taken),
        "mentions_left": len(plan.left),
        "fingerprints": sorted(digests),
        **_merged_ids(plan.owner),
    }


def _prints_of(owner_id: str, digest: str, path: str, fact_text: str) -> list[str]:
    of_path = [fingerprints.of_path(owner_id, each) for each in {path, before_merge(path)}] if path else []
    return [*fingerprints.of_memory(owner_id, digest, fact_text), *of_path]


def _merged_ids(owner: Owner) -> dict[str, Any]:
    """A backup may have them as separate owners."""
    return {"ids": [str(pk) for pk in owner.pks]} if owner.linked_ids else {}


def _spared(plan: ErasurePlan) -> set[UUID]:
    """The rows that stay, although in some backup they share a chain with one that goes."""
    rows = [row for row in plan.rows(Effect.ERASED) if row.chain in plan.chains or row.is_page or row.key]
    ids, chains = {row.pk for row in rows}, {row.chain for row in rows}
    moves = Transition.objects.filter(owner=plan.owner, before__has_key="chain")
    former = [(pk, UUID(before["chain"])) for pk, before in moves.values_list("memory", "before")]
    chains |= {chain for pk, chain in former if pk in ids}
    members = Memory.objects.filter(owner=plan.owner, chain__in=chains).values_list("pk", flat=True)
    return {*members, *(pk for pk, chain in former if chain in chains)} - ids


def plan_from_ledger(change: Change, target: Mapping[str, Any]) -> ErasurePlan:
    """The same erasure in an earlier state of the database, with the versions that were purged since."""
    owner, alone = change.owner, set(target["alone"])
    # Entries that 0.1.0 wrote have neither key.
    matches, spared = set(target.get("matches", ())), set(target.get("spared", ()))
    named = list(Memory.objects.filter(owner=owner, pk__in=target["memories"]))
    chosen = [row for row in named if str(row.pk) not in matches]
    # A row that went alone does so again, even if it was approved in the backup.
    chains = set(map(UUID, target["chains"])) | chains_of(row for row in chosen if str(row.pk) not in alone)
    skipped = spared | matches
    rows = [row for row in with_versions(owner, chosen, chains) if str(row.pk) not in skipped]
    phrases = phrases_of(chosen)
    phrases |= mentions.phrases_from_ledger(owner, target["mentions"], phrases)
    rows += [row for row in named if str(row.pk) in matches]
    plan = plan_for_rows(
        owner, chosen, rows, chains, phrases, also=target["mentions"]["rows"], everywhere=target["everywhere"]
    )
    # The backup may have a line of the index from before the page that it links to was written.
    for version in Memory.objects.filter(owner=owner, path=INDEX_PATH, pk__in=list(target["index_lines"])):
        known = set(target["index_lines"][str(version.pk)])
        if lines := {line for line in version.text.split("\n") if line_digest(line) in known}:
            plan.index_lines.setdefault(version.pk, set()).update(lines)
    return plan


def delete_memories(change: Change, plan: ErasurePlan, erasure_id: UUID) -> dict[str, int]:
    rows, blanked = plan.erased, plan.blanked
    ids = [row.pk for row in rows]
    counts = Counter(evidence=sum(bool(row.evidence) for row in rows))
    _mark_runs(rows)
    _stop_conversations(change, rows)
    clear_labels_of_memories(rows)
    for version in Memory.objects.filter(pk__in=list(plan.index_lines)):
        lines = plan.index_lines[version.pk]
        delete.rewrite(change, version, text=without_lines(version.text, set(map(line_digest, lines))))
        counts["index_lines"] += len(lines)
    if any(mention.table.model is Proposal for mention in blanked):
        quoting = [
            line for line in shared_rules.lines_from(change.owner) if mentions.spans(line.text, plan.phrases)
        ]
        shared_rules.create_rule_reviews(quoting, erasure_id)
    for mention in blanked:
        counts[mention.category] += _blank_out(change, mention)
    counts["findings"] += delete_findings(change, [*ids, *plan.index_lines])
    clear_saved_replies(change.owner)
    discard_for_erasure(change.owner.external_ids, [JobKind.EXPORT])
    judge.clear_caches()
    counts["recalls"] = delete.remove_from_recalls(change, ids)
    removed = delete.remove_memories(change, ids)
    counts.update({table.category: removed[table.model] for table in inventory.ABOUT_AN_OWNER})
    return counts


def _mark_runs(rows: Collection[Memory]) -> None:
    """Their transcripts may say the same in other words, so no model is shown them from now on."""
    repeated_in = Repeat.objects.filter(memory__in=[row.pk for row in rows]).values_list("run", flat=True)
    runs = {row.run_id for row in rows} | set(repeated_in)
    Run.objects.filter(pk__in=runs - {None}).update(wrote_erased=True)


def _stop_conversations(change: Change, rows: Collection[Memory]) -> None:
    """What is unread may say the same in other words, as may a model's discarded facts."""
    own = Conversation.objects.filter(owner=change.owner)
    unread = own.filter(status__in=(ConversationStatus.WAITING, ConversationStatus.FAILED))
    if change.actor.is_agent and all(text_terms(row.text) for row in rows):
        # An agent often deletes one fact just after sending another, which must not be lost.
        erased = {term for row in rows for term in text_terms(f"{row.subject} {row.text} {row.evidence}")}
        unread = own.filter(pk__in=[each.pk for each in unread if not erased.isdisjoint(_unread_terms(each))])
    unread.update(
        status=ConversationStatus.STOPPED,
        detail="One of this owner's memories was erased, so the rest was not read.",
        batches=[],
        finished_at=change.now,
    )
    for pk, discarded in list(own.exclude(discarded=[]).values_list("pk", "discarded")):
        own.filter(pk=pk).update(discarded=[[reason, ""] for reason, _ in discarded])


def _unread_terms(conversation: Conversation) -> set[str]:
    positions = {position for batch in conversation.batches for position, *_ in batch["pieces"]}
    events = TranscriptEvent.objects.filter(run=conversation.run_id, position__in=positions)
    return {term for text in events.values_list("text", flat=True) for term in text_terms(text)}


def _blank_out(change: Change, mention: Mention) -> bool:
    rows = mention.table.rows_of(change.owner).filter(pk=mention.row_id)
    if mention.table.disposable:
        return bool(rows.delete()[0])
    if (row := rows.first()) is None:
        return False
    cleaned = {name: mentions.blank_out(getattr(row, name), mention.phrases) for name in mention.fields}
    if isinstance(row, Memory):
        delete.rewrite(change, row, **cleaned)
        return True
    if isinstance(row, Proposal) and row.status == ProposalStatus.PENDING and cleaned.keys() & {"old", "new"}:
        cleaned["status"] = ProposalStatus.STALE  # It no longer says what was proposed.
    return bool(rows.update(**cleaned))


def count_rows(owner: Owner) -> dict[str, int]:
    return {table.category: count for table in _CHILDREN_FIRST if (count := table.rows_of(owner).count())}


def ledger_target_for_owner(owner: Owner, stop_remembering: bool) -> dict[str, Any]:
    """What the ledger keeps of an owner: the fingerprints of their id, runs, texts and paths."""
    ids = owner.external_ids

    @cache
    def names(filed_under: UUID | None) -> set[str]:
        return {owner.id_of(filed_under), *ids[:_CROSS_PRINTED]}

    runs = Run.objects.filter(owner=owner).values_list("filed_under", "name", "name_before_merge")
    digests = {fingerprints.of_run(name, first or run) for under, run, first in runs for name in names(under)}
    # A host that names no run goes on sending these messages, and no run's fingerprint stops them.
    if any(run.startswith(UNNAMED_RUN) for _, run, _ in runs):
        for log in MessageLog.objects.filter(owner=owner, run__name__startswith=UNNAMED_RUN).iterator():
            digests.update(log.digests)
    fact_text = Case(When(path="", then="text"), default=Value(""), output_field=TextField())
    rows = Memory.objects.filter(owner=owner).values_list("filed_under", "digest", "path", fact_text)
    for under, *row in rows.iterator():
        digests.update(each for name in names(under) for each in _prints_of(name, *row))
    return {
        "owner_print": fingerprints.of_owner(ids[0]),
        **({"merged_prints": [*map(fingerprints.of_owner, ids[1:])]} if ids[1:] else {}),
        **_merged_ids(owner),
        "fingerprints": _in_order(list(digests)),
        "stop_remembering": stop_remembering,
    }


def _in_order(digests: list[str]) -> list[str]:
    """In parts, since no other request runs during one sort, and a large owner's takes 60 ms."""
    starts = range(0, len(digests), _SORTED_AT_ONCE)
    return list(heapq.merge(*(sorted(digests[start : start + _SORTED_AT_ONCE]) for start in starts)))


def fingerprint_owner(target: Mapping[str, Any], at: datetime) -> None:
    own = [target["owner_print"], *target.get("merged_prints", ())]
    earlier = fingerprints.latest(fingerprints.look_up(own).values())
    stopped = target["stop_remembering"] or (earlier is not None and earlier.reason == Reason.STOPPED)
    fingerprints.save_fingerprints(own, Reason.STOPPED if stopped else Reason.ERASED, at)
    fingerprints.save_fingerprints(target["fingerprints"], Reason.ERASED, at)


def delete_owner(owner: Owner, erasure_id: UUID) -> dict[str, int]:
    """The caller holds the owner's lock."""
    if has_proposed := Proposal.objects.filter(owner=owner).exists():
        shared_rules.create_rule_reviews(shared_rules.lines_from(owner), erasure_id)
    clear_saved_replies(owner)
    judge.clear_caches()
    clear_labels_of_owner(owner)
    named = shared_rules.unapproved_procedures_of(owner) if has_proposed else []
    deleted = delete_owners_rows([table.model for table in _CHILDREN_FIRST], owner)
    counts = {table.category: count for table, count in zip(_CHILDREN_FIRST, deleted, strict=True)}
    shared_rules.delete_unproposed(named)
    discard_for_erasure(owner.external_ids, [JobKind.PREVIEW, JobKind.IMPORT, JobKind.EXPORT])
    return counts | {inventory.OWNER.category: 1}  # One person, however many ids.
