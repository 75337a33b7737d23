"""Who may read a write, and which stored rows it must therefore leave to staff."""

from collections.abc import Sequence

from memadmin.core import audiences
from memadmin.core.enums import Kind, Status
from memadmin.models import Agent, Memory
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import Match
from memadmin.store.supersede import actives, is_within_reach
from memadmin.store.write.outcomes import own_drafts
from memadmin.store.write.validate import CleanWrite

# This one must not say why: the writer may not know of the other memory.
_WAITS = "This waits for staff to review it."
_NARROWS = "This would replace a memory that more agents can read, so it waits for review."
_NOT_A_READER = (
    "This agent is not in the audience, so it cannot read back what it writes, and its changes wait for staff. "
    "Add it to the audience to let it keep these up to date."
)
ALREADY_WIDER = (
    "This is already stored for more readers, and stays so. Only staff can change who may read it."
)


def inherit_readers(change: Change, cleaned: CleanWrite, row: Memory, related: list[Memory]) -> None:
    """A write that does not say who may read it is no wider than what it restates or replaces."""
    request, judged = cleaned.write, cleaned.judgement
    if not (related or row.replaces_id or judged.repeats or judged.confirms):
        return
    readable = [other for other in related if audiences.may_read(change.actor, other)]
    sources = [*(actives(readable) or readable), *own_drafts(row, readable)]
    sources += [other for other in readable if other.digest == row.digest]
    sources += [match.memory for match in (judged.repeats, judged.confirms) if match]
    sources += [change.get(row.replaces_id)] if row.replaces_id else []
    sources = [other for other in sources if audiences.may_read(change.actor, other)]
    if same := [other for other in actives(readable) if other.digest == row.digest]:
        # These very words are as widely known as their widest copy.
        sources = [other for other in same if all(audiences.covers(other, each) for each in same)] or same
    if request.audience is None:
        row.audience = audiences.narrowest([row.audience, *(other.audience for other in sources)])
    if request.internal is None:
        row.internal = any(other.internal for other in sources)


def part_rivals(
    change: Change, cleaned: CleanWrite, row: Memory, rivals: list[Memory]
) -> tuple[list[Memory], list[Memory]]:
    """The rivals that still count, and the active rows that make this write a claim.

    A claim that is out of the write's reach just goes on waiting. The judge's verdicts are cut down likewise.
    """
    judged = cleaned.judgement
    if not (rivals or judged.replaces or judged.confirms or judged.repeats):
        return [], []

    def is_out_of_reach(other: Memory) -> bool:
        return not is_within_reach(change.actor, row, other, imported=cleaned.write.imported)

    def without_claims_out_of_reach(match: Match | None) -> Match | None:
        return (
            None
            if match and match.memory.status == Status.CLAIMED and is_out_of_reach(match.memory)
            else match
        )

    if judged.replaces and not without_claims_out_of_reach(judged.replaces):
        judged.replaces, row.replaces_id = None, None
    judged.confirms = without_claims_out_of_reach(judged.confirms)
    own = [draft for draft in own_drafts(row, rivals) if audiences.may_read(change.actor, draft)]
    clashes = [] if row.kind == Kind.EPISODIC else [*filter(is_out_of_reach, actives(rivals))]
    if not row.slot and any(other.digest == row.digest and other not in clashes for other in actives(rivals)):
        clashes = []  # It only says again what stands beside them.
    kept = [other for other in rivals if other in clashes or other in own or not is_out_of_reach(other)]
    if match := judged.repeats:
        is_hidden = not audiences.may_read(change.actor, match.memory)
        clashes += actives([match.memory]) if is_hidden else []
        # A folded wording is kept with the other row, and so would get that row's readers.
        if is_hidden or not audiences.same_readers(row, match.memory):
            judged.repeats = None
    return kept, clashes


def sent_before(change: Change, row: Memory, related: list[Memory], *, trusted: bool) -> Memory | None:
    """For a writer outside its own audience: its last word on the matter, if this only says that again."""
    if not change.actor.is_agent or audiences.may_read(change.actor, row) or row.is_page:
        return None
    own = (other for other in related if other.agent_id == row.agent_id and other.slot == row.slot)
    last = max(own, key=lambda other: other.pk, default=None)
    if (
        last is None
        or (last.digest, last.fixed_expiry) != (row.digest, row.fixed_expiry)
        or not audiences.same_readers(last, row)
        or last.restricted
        or (trusted and last.status == Status.CLAIMED)
        or (row.kind == Kind.EPISODIC and last.observed_at != row.observed_at)
    ):
        return None
    return last


def hold_for_staff(change: Change, cleaned: CleanWrite, row: Memory, clashes: list[Memory]) -> None:
    """Let staff see what the claim clashes with, and tell the writer no more than it may know."""
    other = clashes[0]
    if not (row.replaces_id or (row.slot and row.slot in (other.slot, other.shared_slot))):
        row.replaces_id = other.pk
    if cleaned.provenance.trusted:
        is_known = any(audiences.may_read(change.actor, each) for each in clashes)
        cleaned.notices.append(_NARROWS if is_known else _WAITS)


def audience_notices(agent_name: str, audience: tuple[str, ...]) -> list[str]:
    """A misspelt name hides a memory from the agent that was meant."""
    known = set(Agent.objects.filter(name__in=audience).values_list("name", flat=True))
    unknown = ", ".join(repr(name) for name in audience if name not in known)
    notices = [f"No agent has this name yet: {unknown}. Check 'audience'."] if unknown else []
    return notices + outsider_notices(agent_name, audience)


def outsider_notices(agent_name: str, audience: Sequence[str] | None) -> list[str]:
    return [_NOT_A_READER] if agent_name and not audiences.includes(audience, agent_name) else []
