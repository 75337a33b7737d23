"""The data for one claim's screen."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count

from memadmin.access.lookups import get_memory, parse_id
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.text.merge import Merged
from memadmin.models import Memory, NoteKind, Refusal, ReviewNote
from memadmin.pages import drafts
from memadmin.recall.search import search
from memadmin.review.claims.decide import is_open
from memadmin.review.claims.impact import ClaimImpact, get_claim_impact
from memadmin.review.owners import record_owner_view
from memadmin.review.sources.queries import GroupBy

SHOWN = 5
RECORD_CAP = 1_000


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


@dataclass(frozen=True, slots=True)
class ClaimDetail:
    claim: Memory
    status: str
    is_open: bool
    impact: ClaimImpact
    # What approving would supersede, with the reviewer's own pick last.
    replaced: list[Memory]
    picked: Memory | None
    # For a draft: the page as approving would leave it.
    merged: Merged | None
    rivals: list[Memory]
    similar: list[Memory]
    record: TrackRecord | None
    repeaters: list[dict[str, object]]
    notes: list[ReviewNote]

    @property
    def current(self) -> Memory | None:
        return self.replaced[0] if self.replaced else None

    @property
    def objection(self) -> ReviewNote | None:
        disputes = [note for note in self.notes if note.kind == NoteKind.DISPUTE]
        return disputes[-1] if disputes and self.claim.restricted else None

    @property
    def more_rivals(self) -> int:
        return len(self.impact.rival_ids) - len(self.rivals)


def get_claim_detail(actor: Actor, memory_id: UUID | str, pick: str = "") -> ClaimDetail:
    """`pick` is the id of a similar memory that the reviewer wants the claim to replace."""
    actor.require_staff()
    now, claim = actor.now(), get_memory(actor, memory_id)
    record_owner_view(actor, claim.owner)
    status, impact = claim.status_as_of(now), get_claim_impact(claim, now)
    rows = Memory.objects.visible_to(actor).filter(owner=claim.owner).select_related("confirmed_by")
    near = rows.in_bulk([*impact.replaced_ids, *impact.rival_ids[:SHOWN]])
    replaced = [near[pk] for pk in impact.replaced_ids if pk in near]
    replaced.sort(key=lambda row: (row.chain != claim.chain, row.slot != claim.slot))
    is_claimed_fact = status == Status.CLAIMED and claim.kind == Kind.SEMANTIC and not claim.is_page
    picked = None
    if pick and is_claimed_fact:
        facts = rows.with_status(Status.ACTIVE, now).filter(kind=Kind.SEMANTIC, path="").exclude(pk__in=near)
        picked = facts.filter(pk=parse_id(pick, "There is no such memory to replace.")).first()
    repeaters = claim.repeated_by.values("source_type", "source_trusted", "source_sender")
    return ClaimDetail(
        claim=claim,
        status=status,
        is_open=is_open(claim, status),
        impact=impact,
        replaced=[*replaced, picked] if picked else replaced,
        picked=picked,
        merged=drafts.preview_draft(claim, replaced[0] if replaced else None) if claim.is_draft else None,
        rivals=[near[pk] for pk in impact.rival_ids if pk in near],
        similar=_similar(claim, [*replaced, picked], now) if is_claimed_fact else [],
        record=_track_record(claim),
        repeaters=list(repeaters.annotate(times=Count("pk")).order_by("-times")[:SHOWN]),
        notes=list(claim.notes.select_related("author").order_by("at", "pk")),
    )


def _similar(claim: Memory, shown: list[Memory | None], now: datetime) -> list[Memory]:
    hits = search(claim.owner, f"{claim.subject} {claim.text}", now, limit=4 * SHOWN).active
    facts = (hit.memory for hit in hits if hit.memory.kind == Kind.SEMANTIC and not hit.memory.is_page)
    return [fact for fact in facts if fact not in shown][:SHOWN]


def _track_record(claim: Memory) -> TrackRecord | None:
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
        "waiting": others.filter(status=Status.CLAIMED),
        "retracted": others.filter(status=Status.RETRACTED),
        "refused": Refusal.objects.filter(same),
    }
    counts = {name: rows[:RECORD_CAP].count() for name, rows in counted.items()}
    return TrackRecord(by=by, is_capped=RECORD_CAP in counts.values(), **counts)
