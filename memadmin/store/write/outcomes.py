"""The last steps of the write policy: fold a repeat, store as active, or store as a claim."""

from memadmin.core import audiences
from memadmin.core.enums import ActorKind, Kind, Mode, Outcome, Status
from memadmin.core.risk import Risk, is_sensitive
from memadmin.models import Memory, Repeat
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import mark_conflicts
from memadmin.store.derived.fields import derive_from_text, expiry_for
from memadmin.store.lifecycle import copy_provenance
from memadmin.store.page_paths import check_room_for_page
from memadmin.store.supersede import actives, confirmation_fields, supersede_rivals
from memadmin.store.write import ahead
from memadmin.store.write.guards import refuse_if_queue_is_full
from memadmin.store.write.validate import CleanWrite

PARAPHRASE_FIELDS = ("text", "subject", "evidence", "metadata", "observed_at")
_WRITER = ("agent_id", "source_type", "source_address")
_KEPT_BY_REWORDING = (
    *("outdated_by_id", "judge_reason", "judge_level"),
    *("observed_at", "last_observed_at", "expires_at", "fixed_expiry", "restricted", "repeats"),
    *("confirmed_at", "confirmed_via", "confirmed_by_id", "accepted_by", "person_backed", "recall_only"),
)


def record_repeat(change: Change, row: Memory, duplicate: Memory, cleaned: CleanWrite) -> None:
    # mem0's filters find a memory by the metadata of any of its writes.
    wording = {} if row.key else {"metadata": row.metadata}
    if (match := cleaned.judgement.repeats) and duplicate.digest != row.digest:
        wording = match.fields | {name: getattr(row, name) for name in PARAPHRASE_FIELDS}
    change.amend(duplicate, repeats=duplicate.repeats + 1)
    change.attach(
        Repeat(
            owner=change.owner,
            memory=duplicate,
            agent_id=row.agent_id,
            run_id=row.run_id,
            at=change.now,
            **cleaned.provenance.columns(),
            **wording,
        )
    )


def renew(change: Change, row: Memory, duplicate: Memory, rivals: list[Memory], mode: Mode) -> None:
    """A trusted source said an active row again. It still replaces whatever else the write named."""
    named = [other for other in rivals if other.chain != duplicate.chain and not other.is_draft]
    inherited = {}
    if actives(named):
        inherited = supersede_rivals(change, duplicate, named)
    if row.slot and row.slot == duplicate.shared_slot:
        inherited["mode"] = Mode.REPLACE
    newer = change.get(duplicate.outdated_by_id) if duplicate.outdated_by_id else None
    if newer and row.observed_at >= newer.last_observed_at:
        inherited["outdated_by_id"] = None
        # Said again, it is now the newer of the two. With `add`, the writer says that both are true.
        if mode == Mode.AUTO and newer.status == Status.ACTIVE and audiences.covers(duplicate, newer):
            change.step(
                newer,
                outdated_by_id=duplicate.pk,
                judge_reason=duplicate.judge_reason,
                judge_level=duplicate.judge_level,
            )
    fixed = row.fixed_expiry or duplicate.fixed_expiry
    pinned = inherited.get("pinned", duplicate.pinned)
    change.step(
        duplicate,
        **inherited,
        **confirmation_fields(change, duplicate, row.source_type),
        last_observed_at=max(duplicate.last_observed_at, row.observed_at),
        fixed_expiry=fixed,
        expires_at=None if pinned else expiry_for(duplicate, change.policy, Status.ACTIVE, change.now, fixed),
    )


def prolong_claim(change: Change, row: Memory, claim: Memory) -> None:
    """Its own writer may put a claim's end later. It still waits no longer than the policy allows."""
    same_writer = _same_writer(row, claim)
    if same_writer and row.fixed_expiry and claim.fixed_expiry and row.fixed_expiry > claim.fixed_expiry:
        expires_at = expiry_for(claim, change.policy, Status.CLAIMED, claim.status_at, row.fixed_expiry)
        change.step(claim, fixed_expiry=row.fixed_expiry, expires_at=expires_at)


def _same_writer(one: Memory, other: Memory) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in _WRITER)


def end_notices(change: Change, cleaned: CleanWrite, memory: Memory) -> list[str]:
    """Only if the end took effect: an untrusted repeat changes no fact, and a pin outlasts any end."""
    end = cleaned.named_end
    if end is None or memory.fixed_expiry != end or memory.pinned:
        return []
    return [
        f"It names its own end, so it {'expires' if end > change.now else 'expired'} after {end.date()}. "
        "If it lasts longer, write it again with 'expires_at'."
    ]


def store_trusted(change: Change, row: Memory, rivals: list[Memory], reworded: Memory | None) -> list[str]:
    """Returns notices."""
    kept = {name: getattr(reworded, name) for name in _KEPT_BY_REWORDING} if reworded else {}
    if reworded:
        rivals = actives(rivals)
    by_a_person = change.actor.kind in (ActorKind.STAFF, ActorKind.OWNER) and row.observed_at == change.now
    newer = [other for other in actives(rivals) if other.last_observed_at > row.observed_at]
    if newer and not by_a_person:
        row.status, row.chain = Status.SUPERSEDED, newer[0].chain
        change.add(row)
        return ["The active memory was observed later than this one, so this is stored as superseded."]
    if row.is_page:
        check_room_for_page(change, row.path, leaving=rivals)
    row.status, row.replaces_id = Status.ACTIVE, None
    for name, value in {
        **supersede_rivals(change, row, rivals),
        **confirmation_fields(change, row, row.source_type),
    }.items():
        setattr(row, name, value)
    if not row.pinned:
        row.expires_at = expiry_for(row, change.policy, Status.ACTIVE, change.now, row.fixed_expiry)
    for name, value in kept.items():
        setattr(row, name, value)
    if row.outdated_by_id:
        derive_from_text(row)
    change.add(row)
    if reworded and not row.is_page:
        # Staff have stated nothing, so revoking the fact's source must still reach it.
        copy_provenance(change, reworded, row)
    return []


def store_claim(change: Change, row: Memory, rivals: list[Memory], *, source_was_rejected: bool) -> None:
    contradicted, earlier_drafts = actives(rivals), own_drafts(row, rivals)
    if row.is_page:
        check_room_for_page(change, row.path, leaving=rivals)
    if row.kind == Kind.SEMANTIC and not earlier_drafts:
        refuse_if_queue_is_full(change)
    for draft in earlier_drafts:
        change.step(draft, status=Status.SUPERSEDED)
        row.chain, row.replaces_id = draft.chain, draft.replaces_id
    # A draft was not made from a page that its writer cannot read, so staff must merge the two.
    if (
        row.is_page
        and contradicted
        and not earlier_drafts
        and audiences.may_read(change.actor, contradicted[0])
    ):
        row.replaces_id = row.replaces_id or contradicted[0].pk
    row.status = Status.CLAIMED
    row.expires_at = expiry_for(row, change.policy, Status.CLAIMED, change.now, row.fixed_expiry)
    row.risk |= int(
        (Risk.CONTRADICTS if contradicted and not row.is_page else 0)
        | (Risk.SENSITIVE if ahead.call(is_sensitive, row.text, row.subject, row.is_page) else 0)
        | (Risk.BAD_SOURCE if source_was_rejected else 0)
    )
    change.add(row)


def apply_judgement(
    change: Change, cleaned: CleanWrite, memory: Memory, outcome: Outcome, *, trusted: bool
) -> list[Memory]:
    """Record the judge's verdicts once the write is stored. Returns the facts that it may conflict with."""
    judgement = cleaned.judgement
    if match := judgement.replaces:
        if outcome == Outcome.CLAIMED:
            change.amend(memory, **match.fields)
        elif match.memory.status == Status.SUPERSEDED:
            change.amend(match.memory, **match.fields)
    if not trusted:
        return [match.memory for match in judgement.unsure] if outcome == Outcome.CLAIMED else []
    if (match := judgement.confirms) and match.memory.status == Status.CLAIMED:
        change.step(match.memory, status=Status.SUPERSEDED, **match.fields)
    if outcome == Outcome.REPEATED:
        # Facts that somebody chose to keep beside each other raise no new question when one is said again.
        unsure = [m for m in judgement.unsure if Mode.ADD not in (memory.mode, m.memory.mode)]
        return mark_conflicts(change, memory, unsure)
    return mark_conflicts(change, memory, judgement.unsure)


def own_drafts(row: Memory, rivals: list[Memory]) -> list[Memory]:
    """The drafts of this path that came from the same run or, with no run, from the same source.

    For a fact with a key: the claims on that key by the same writer, unless they are disputed.
    """
    if row.key:
        claims = [other for other in rivals if other.status == Status.CLAIMED and other.key == row.key]
        return [other for other in claims if _same_writer(row, other) and not other.restricted]
    return [
        other
        for other in rivals
        if other.is_draft
        and (other.path, other.run_id) == (row.path, row.run_id)
        and (
            row.run_id is not None
            or (other.source_type, other.source_ref) == (row.source_type, row.source_ref)
        )
    ]
