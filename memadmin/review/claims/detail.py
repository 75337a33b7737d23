"""The data for one claim's screen."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.db.models import Count

from memadmin.access.lookups import get_memory, parse_id
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.errors import Problem
from memadmin.core.markdown.index_edits import keep_line_endings
from memadmin.core.text import diffs
from memadmin.core.text.merge import Merged
from memadmin.models import Memory, NoteKind, Refusal, ReviewNote, Transition
from memadmin.pages import drafts
from memadmin.recall.search import search
from memadmin.review.claims.decide import is_open, preview_edit
from memadmin.review.claims.reword import Rewording, edited_fields
from memadmin.review.owners import record_owner_view
from memadmin.review.sources.queries import GroupBy
from memadmin.store.claim_impact import ClaimImpact, get_claim_impact, with_conflicts
from memadmin.store.conflicts.resolve import can_keep_beside

SHOWN = 5
RECORD_CAP = 1_000
TABLE_LINES = 10_000


@dataclass(frozen=True, slots=True)
class TrackRecord:
    """What became of the other writes of a claim's sender or, with none, of its message."""

    by: str
    accepted: int
    rejected: int
    waiting: int
    refused: int
    retracted: int
    is_capped: bool


@dataclass(frozen=True)
class ClaimDetail:
    claim: Memory
    status: str
    is_open: bool
    impact: ClaimImpact
    # The stamp without the reviewer's pick or edit, which a rejection ignores.
    stamp_alone: str
    # The stamp for Keep both, which has the pick but no edit. Empty if there is nothing to keep it beside.
    stamp_both: str
    subject: str
    # What approving would supersede, with the reviewer's own pick last.
    replaced: list[Memory]
    picked: Memory | None
    # For a draft: the page as approving would leave it.
    merged: Merged | None
    # Newest first, each with whether approving closes it.
    rivals: list[tuple[Memory, bool]]
    similar: list[Memory]
    record: TrackRecord | None
    repeaters: list[dict[str, object]]
    notes: list[ReviewNote]

    @property
    def current(self) -> Memory | None:
        return self.replaced[0] if self.replaced else None

    @property
    def leaves_page(self) -> bool:
        """Whether the page already says what approving the draft would make it say."""
        return bool(self.merged and self.current and self.merged.text == self.current.text)

    @cached_property
    def objection(self) -> ReviewNote | None:
        """The reason for the latest dispute, which a later version inherits."""
        if not self.claim.restricted:
            return None
        versions = {"owner": self.claim.owner_id, "memory__chain": self.claim.chain}
        disputes = Transition.objects.filter(action=Action.MEMORY_DISPUTE, **versions).order_by("-pk")
        notes = ReviewNote.objects.filter(kind=NoteKind.DISPUTE, **versions).order_by("at", "pk")
        return (notes.filter(at__gte=last.at) if (last := disputes.first()) else notes).last()

    @cached_property
    def plain_diff(self) -> str:
        """The whole diff of a draft that is too long for a table."""
        old, new = self.current.text if self.current else "", self.merged.text if self.merged else ""
        return diffs.unified(old, new) if old.count("\n") + new.count("\n") > TABLE_LINES else ""


def get_claim_detail(
    actor: Actor,
    memory_id: UUID | str,
    pick: str = "",
    typed: Rewording | None = None,
    base: UUID | None = None,
) -> ClaimDetail:
    """`pick` is the id of a similar fact to replace. `base` is the page that an edit of a draft was typed on."""
    actor.require_staff()
    now, claim = actor.now(), get_memory(actor, memory_id)
    record_owner_view(actor, claim.owner)
    status, alone = claim.status_as_of(now), get_claim_impact(claim, now)
    rows = Memory.objects.visible_to(actor).filter(owner=claim.owner)
    is_claimed_fact = status == Status.CLAIMED and claim.kind == Kind.SEMANTIC and not claim.is_page
    impact, subject, picked = alone, claim.subject, None
    if pick and is_claimed_fact:
        facts = rows.with_status(Status.ACTIVE, now).filter(kind=Kind.SEMANTIC, path="")
        picked = facts.filter(pk=parse_id(pick, "There is no such memory to replace.")).first()
        impact = get_claim_impact(claim, now, picked)
    stamp_both = ""
    if is_claimed_fact:
        policy = current_policy()
        impact = with_conflicts(impact, policy, now)
        beside = list(rows.filter(pk__in=[row.pk for row in impact.spared_by_keeping_both]))
        stamp_both = impact.stamp if can_keep_beside(claim, beside, policy) else ""
    if typed and is_open(claim, status) and not claim.is_page and (edits := edited_fields(claim, typed)):
        # An edit that cannot be stored is explained when it is sent.
        with suppress(Problem):
            impact = preview_edit(actor, claim.pk, typed, picked.pk if picked else None)
            subject = edits.get("subject", subject)
    whole = rows.in_bulk([row.pk for row in impact.replaced])
    replaced = sorted(
        (whole[row.pk] for row in impact.replaced if row.pk in whole), key=lambda r: r == picked
    )
    rivals = (
        rows.filter(pk__in=[row.pk for row in impact.rivals]).with_excerpts().order_by("-observed_at", "-pk")
    )
    repeaters = claim.repeated_by.values("source_type", "source_trusted", "source_sender")
    return ClaimDetail(
        claim=claim,
        status=status,
        is_open=is_open(claim, status),
        impact=impact,
        stamp_alone=alone.stamp,
        stamp_both=stamp_both,
        subject=subject,
        replaced=replaced,
        picked=picked,
        merged=_merged(claim, replaced[0] if replaced else None, typed, base) if claim.is_draft else None,
        rivals=[(row, row in impact.closed) for row in rivals],
        similar=_similar(actor, claim, replaced, now) if is_claimed_fact else [],
        record=_track_record(claim, now),
        repeaters=list(repeaters.annotate(times=Count("pk")).order_by("-times")[:SHOWN]),
        notes=list(claim.notes.select_related("author").order_by("at", "pk")),
    )


def _merged(draft: Memory, page: Memory | None, typed: Rewording | None, base: UUID | None) -> Merged:
    merged = drafts.preview_draft(draft, page)
    if typed is None or typed.text is None:
        return merged
    return drafts.rebase_edit(draft, page, keep_line_endings(merged.text, typed.text), base)


def _similar(actor: Actor, claim: Memory, shown: list[Memory], now: datetime) -> list[Memory]:
    hits = search(actor, claim.owner, f"{claim.subject} {claim.text}", now, limit=4 * SHOWN).active
    facts = (hit.memory for hit in hits if hit.memory.kind == Kind.SEMANTIC and not hit.memory.is_page)
    return [fact for fact in facts if fact not in shown][:SHOWN]


def _track_record(claim: Memory, now: datetime) -> TrackRecord | None:
    by, name = (
        (GroupBy.SENDER, claim.source_address) if claim.source_address else (GroupBy.REF, claim.source_ref)
    )
    if not name:
        return None
    same = by.is_named(name)
    others = Memory.objects.filter(same).exclude(pk=claim.pk)
    counted = {
        "accepted": others.filter(status__in=(Status.ACTIVE, Status.SUPERSEDED), confirmed_at__isnull=False),
        "rejected": others.filter(status=Status.REJECTED),
        "waiting": others.with_status(Status.CLAIMED, now),
        "retracted": others.filter(status=Status.RETRACTED),
        "refused": Refusal.objects.filter(same),
    }
    counts = {name: rows[:RECORD_CAP].count() for name, rows in counted.items()}
    return TrackRecord(by=by, is_capped=RECORD_CAP in counts.values(), **counts)
