"""Lines of shared playbooks that came from an owner's runs. They outlive the owner until an admin decides."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.core.actors import Actor
from memadmin.jobs.queue import discard_for_erasure
from memadmin.models import JobKind, Owner, Playbook, PlaybookVersion, Proposal, ProposalStatus, RuleReview
from memadmin.privacy.erasure import mentions
from memadmin.privacy.keyed_hashes import line_digest, without_lines
from memadmin.rules.playbooks import mark_stale
from memadmin.store.idempotency import clear_saved_replies


@dataclass(frozen=True, slots=True)
class SharedLine:
    playbook_id: UUID
    number: int
    text: str


def lines_from(owner: Owner) -> list[SharedLine]:
    """What each approved proposal really added, which an admin may have edited first."""
    approved = Proposal.objects.filter(owner=owner, playbook__owner=None, resulting_number__isnull=False)
    found = []
    for playbook_id, number in approved.values_list("playbook_id", "resulting_number"):
        assert number is not None
        versions = PlaybookVersion.objects.filter(playbook_id=playbook_id, number__in=(number - 1, number))
        texts = dict(versions.values_list("number", "text"))
        added = _lines(texts.get(number, "")) - _lines(texts.get(number - 1, ""))
        found += [SharedLine(playbook_id, number, line) for line in added]
    return found


def unapproved_procedures_of(owner: Owner) -> list[Playbook]:
    """Locked. They are shared, but their names came from this owner's runs, and no admin has approved them."""
    theirs = Playbook.objects.filter(pk__in=Proposal.objects.filter(owner=owner).values("playbook"))
    return list(theirs.filter(owner=None, version=0).exclude(name="").select_for_update().order_by("name"))


def delete_unproposed(procedures: Sequence[Playbook]) -> None:
    if procedures:
        Playbook.objects.filter(pk__in=[each.pk for each in procedures], proposals=None, moves=None).delete()


def create_rule_reviews(lines: Iterable[SharedLine], erasure_id: UUID) -> None:
    once = {(line.playbook_id, line_digest(line.text)): line.number for line in lines}
    RuleReview.objects.bulk_create(
        RuleReview(erasure_id=erasure_id, playbook_id=playbook_id, number=number, line_digest=digest)
        for (playbook_id, digest), number in once.items()
    )


def waiting_reviews(actor: Actor) -> QuerySet[RuleReview]:
    actor.require_staff()
    return RuleReview.objects.select_related("playbook__agent").order_by("pk")


def with_lines(reviews: Sequence[RuleReview]) -> list[tuple[RuleReview, str]]:
    versions = PlaybookVersion.objects.filter(
        playbook_id__in={review.playbook_id for review in reviews},
        number__in={review.number for review in reviews},
    )
    lines = {
        line_digest(line): line for text in versions.values_list("text", flat=True) for line in _lines(text)
    }
    return [(review, lines.get(review.line_digest, "")) for review in reviews]


def remove_line(actor: Actor, playbook_id: UUID, digest: str) -> dict[str, int]:
    """Take a line out of every version of a playbook, and of every proposal for it.

    A move may have taken it into a procedure, or back out of one, so it goes from both sides of each.
    """
    moves = Proposal.objects.filter(
        Q(playbook=playbook_id) | Q(moves_to=playbook_id), moved_number__isnull=False
    )
    sides = {playbook_id, *(pk for pair in moves.values_list("playbook", "moves_to") for pk in pair)}
    counts = Counter[str]()
    for playbook in Playbook.objects.select_for_update().filter(pk__in=sides).order_by("name"):
        counts.update(_remove_from_playbook(actor, playbook, digest))
    clear_saved_replies(None)
    discard_for_erasure(None, [JobKind.EXPORT])
    return counts


def _remove_from_playbook(actor: Actor, playbook: Playbook, digest: str) -> Counter[str]:
    counts, phrases = Counter[str](), set()
    for version in playbook.versions.all():
        if held := [line for line in _lines(version.text) if line_digest(line) == digest]:
            phrases.add(mentions.phrase_of(held[0].lstrip("-*+ "), is_page=False))
            version.text = without_lines(version.text, {digest})
            if playbook.name and not version.text.strip():
                version.text = ""
            version.save(update_fields=["text"])
            counts["playbook_versions"] += 1
    for proposal in playbook.proposals.all():
        counts["proposals"] += _remove_from_proposal(proposal, digest, phrases - {""})
    RuleReview.objects.filter(playbook=playbook, line_digest=digest).delete()
    mark_stale(actor, playbook)
    return counts


def _remove_from_proposal(proposal: Proposal, digest: str, phrases: set[str]) -> bool:
    cleaned = {name: without_lines(getattr(proposal, name), {digest}) for name in ("old", "new")}
    cleaned |= {name: getattr(proposal, name) for name in ("description", "reason", "decision_note")}
    cleaned = {name: mentions.blank_out(text, phrases) for name, text in cleaned.items()}
    changed = {name: text for name, text in cleaned.items() if text != getattr(proposal, name)}
    if proposal.status == ProposalStatus.PENDING and changed.keys() & {"old", "new"}:
        changed["status"] = ProposalStatus.STALE  # It no longer says what was proposed.
    return bool(changed and Proposal.objects.filter(pk=proposal.pk).update(**changed))


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, text.split("\n"))))
