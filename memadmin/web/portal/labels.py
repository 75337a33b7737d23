"""The portal's wording, for someone who has never heard of an agent, a claim or a playbook."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils import dateformat, timezone
from django.utils.safestring import SafeString
from django.utils.timezone import template_localtime  # type: ignore[attr-defined]
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memadmin.access.actors import owner_actor
from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Kind, Status
from memadmin.core.errors import Problem
from memadmin.core.markdown import frontmatter
from memadmin.models import ErasureNotice, Memory, Owner, ProposalStatus
from memadmin.privacy.erasure.plan import Match
from memadmin.privacy.portal.actions import can_confirm, can_correct
from memadmin.privacy.portal.queries import last_uses
from memadmin.recall.disputed_links import text_for
from memadmin.store.claim_impact import ClaimImpact, get_claim_impacts, with_conflicts
from memadmin.store.conflicts.resolve import Answer, Question
from memadmin.store.plan import Effect, Plan
from memadmin.store.supersede import is_within_reach
from memadmin.web.components import badge

_SOURCES = {
    "user": gettext_lazy("You told us on %(date)s"),
    "staff": gettext_lazy("Added by our team on %(date)s"),
    "system": gettext_lazy("From our records on %(date)s"),
    "agent": gettext_lazy("Noted by our assistant on %(date)s"),
    "agent_vouched": gettext_lazy("Noted by our assistant on %(date)s"),
    "email": gettext_lazy("From an email on %(date)s"),
    "web": gettext_lazy("From a web page on %(date)s"),
    "upload": gettext_lazy("From an uploaded file on %(date)s"),
}
_ENDINGS: dict[str, object] = {
    Status.SUPERSEDED: gettext_lazy("Replaced"),
    Status.REJECTED: gettext_lazy("Marked as wrong"),
    Status.RETRACTED: gettext_lazy("Withdrawn"),
    Status.EXPIRED: gettext_lazy("Out of date"),
}
SUGGESTIONS = {
    ProposalStatus.PENDING: gettext_lazy("Not decided yet"),
    ProposalStatus.APPROVED: gettext_lazy("Accepted"),
    ProposalStatus.REJECTED: gettext_lazy("Not accepted"),
    ProposalStatus.STALE: gettext_lazy("Out of date"),
}
# The lines of a receipt, each with the categories that it sums. The rest are "other records".
_RECEIPT = (
    (gettext_lazy("Name, email and account number"), ("owner",)),
    (gettext_lazy("Memories, with their earlier versions"), ("memories",)),
    (gettext_lazy("Quotations that they came from"), ("evidence",)),
    (gettext_lazy("Lines that pointed to them"), ("index_lines",)),
    (gettext_lazy("Other places with the same words"), ("mentions",)),
    (gettext_lazy("Conversations"), ("runs",)),
    (gettext_lazy("Messages in conversations"), ("transcript_events",)),
    (gettext_lazy("Instructions for the assistant"), ("playbook_versions", "proposals")),
    (gettext_lazy("Comments"), ("review_notes", "request_notes", "feedback_comments")),
    (
        gettext_lazy("Records of changes and of use"),
        ("transitions", "triage", "repeats", "recalls", "refusals", "feedback", "suspects"),
    ),
    (gettext_lazy("Search entries"), ("search_entries",)),
    (gettext_lazy("Keys, links and sign-ins"), ("keys", "links", "sign_ins")),
)
RECORD_HEADINGS = {
    "owner": gettext_lazy("Account"),
    "runs": gettext_lazy("Conversations"),
    "memories": gettext_lazy("Memories"),
    "transitions": gettext_lazy("Changes to memories"),
    "triage": gettext_lazy("Results of our automatic checks"),
    "repeats": gettext_lazy("Times that we heard something again"),
    "origins": gettext_lazy("Ids in other systems"),
    "recalls": gettext_lazy("Times that our assistant used memories"),
    "review_notes": gettext_lazy("Comments"),
    "feedback": gettext_lazy("Conversations"),
    "feedback_comments": gettext_lazy("Comments"),
    "suspects": gettext_lazy("Times that our assistant used memories"),
    "refusals": gettext_lazy("Times that we refused to save something"),
    "playbooks": gettext_lazy("Assistants with instructions about you"),
    "playbook_versions": gettext_lazy("Instructions for the assistant"),
    "proposals": gettext_lazy("Suggested instructions"),
    "transcript_events": gettext_lazy("Messages in conversations"),
    "conversations": gettext_lazy("Conversations"),
    "findings": gettext_lazy("Results of our automatic checks"),
    "request_notes": gettext_lazy("Comments on your request"),
}
_OPENING_LINES = 40


def day(moment: datetime) -> str:
    """In the viewer's time zone, unless a template has given it another."""
    # Translators: a date in the notation of Django's date filter, here "2 March 2026".
    return dateformat.format(template_localtime(moment), _("j F Y"))


def source_line(memory: Memory) -> str:
    wording = _SOURCES.get(memory.source_type, _("From another system on %(date)s"))
    return wording % {"date": day(memory.observed_at)}


def confirmation_line(memory: Memory) -> str:
    if memory.accepted_by:
        return _("Accepted automatically. No person has confirmed it")
    if memory.confirmed_at is None:
        return "" if memory.source_trusted else _("Not confirmed")
    if memory.confirmed_via == memory.source_type:
        return ""
    by_owner = memory.confirmed_via in ("owner", "user")
    wording = _("You confirmed it on %(date)s") if by_owner else _("We confirmed it on %(date)s")
    return wording % {"date": day(memory.confirmed_at)}


def last_use_line(last_used: datetime | None) -> str:
    return _("Last used on %(date)s") % {"date": day(last_used)} if last_used else _("No use on record")


def ending(status: str) -> str:
    """Why the assistant no longer uses it. Empty while it does."""
    return str(_ENDINGS.get(status, ""))


def title(memory: Memory) -> str:
    if memory.is_page:
        return _("Page of notes: %(name)s") % {"name": memory.path.removeprefix("/memories/")}
    if memory.subject:
        return memory.subject
    kinds: dict[str, str] = {
        Kind.EPISODIC: _("Something that happened"),
        Kind.WORKING: _("A note for a task"),
    }
    return kinds.get(memory.kind, "")


def match_title(match: Match) -> str:
    if match.memory:
        return title(match.memory)
    return str(RECORD_HEADINGS.get(match.mention.table.category, _("Other records")))


def facts(question: Question) -> list[tuple[Memory, str]]:
    return [(question.older, _("Earlier")), (question.newer, _("Later"))]


def answers(question: Question) -> list[tuple[Answer, str, str]]:
    """Each answer, with its button's label and the stamp of its plan."""
    labels = {
        Answer.BOTH: _("Both are true"),
        Answer.NEWER: _("Only the later one"),
        Answer.OLDER: _("Only the earlier one"),
    }
    return [(answer, labels[answer], plan.stamp) for answer, plan in question.plans.items()]


def answer_message(applied: Plan) -> str:
    if applied.count(Effect.REPLACED):
        return _("Thank you. We will go by the later one.")
    if applied.count(Effect.CLOSED):
        return _("Thank you. We will go by the earlier one.")
    return _("Thank you. We will keep both.")


def speaker(role: str) -> str:
    return {"user": _("You"), "assistant": _("Assistant")}.get(role, _("A system that it used"))


def tally(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    rest = Counter(counts)
    lines = [(str(label), sum(rest.pop(category, 0) for category in summed)) for label, summed in _RECEIPT]
    return [line for line in (*lines, (_("Other records"), rest.total())) if line[1]]


def problem_message(problem: Problem) -> str:
    """A Problem's own detail is for staff and programmers, and in English."""
    return {
        "conflict": _("This has changed since you opened it, so we did nothing. Please look at it again."),
        "not_found": _(
            "We could not find this. It may have been deleted, or the address may have a mistake."
        ),
        "rate_limited": _("There have been too many tries. Please wait an hour and try again."),
        "unavailable": _("This is not working just now. Please try again in a few minutes."),
    }.get(problem.code, _("We could not do that, and nothing has changed. Please go back and try again."))


@dataclass(frozen=True, slots=True)
class Item:
    memory: Memory
    title: str
    summary: str
    # Where it came from, who confirmed it and when it was last used.
    provenance: list[str]
    ending: str
    is_live: bool
    is_claim: bool
    can_confirm: bool
    can_correct: bool
    # What confirming it would do.
    impact: ClaimImpact | None

    @property
    def can_dispute(self) -> bool:
        return self.is_live and not self.memory.restricted


def items_of(owner: Owner, memories: Sequence[Memory], now: datetime) -> list[Item]:
    used, reader = last_uses(owner, memories), owner_actor(owner)
    for memory in memories:
        memory.text = text_for(reader, memory)
    impacts = get_claim_impacts([memory for memory in memories if can_confirm(memory)], now)
    if impacts:
        policy = current_policy()
        impacts = {pk: with_conflicts(impact, policy, now) for pk, impact in impacts.items()}
    # A claim that would end an internal note, or take a fact from some agent, is for staff.
    for_staff = {
        pk
        for pk, each in impacts.items()
        if not all(is_within_reach(reader, each.claim, row) for row in each.replaced)
    }
    shown = [row for impact in impacts.values() for row in (*impact.replaced, *impact.closed)]
    texts = dict(Memory.objects.filter(pk__in=[row.pk for row in shown]).values_list("pk", "text"))
    for row in shown:
        row.text = texts.get(row.pk, "")
    return [
        _item(memory, now, used.get(memory.pk), impacts.get(memory.pk), memory.pk in for_staff)
        for memory in memories
    ]


def item_on_paper(reader: Actor, memory: Memory, now: datetime, last_used: datetime | None) -> Item:
    """With no buttons, so nothing is asked about what they would do."""
    memory.text = text_for(reader, memory)
    return _item(memory, now, last_used, None, is_for_staff=False)


def _first_lines(page: str) -> str:
    """The first lines of a page as one, without the marks of Markdown's headings and lists."""
    lines = frontmatter.split(page)[1].split("\n", _OPENING_LINES)[:_OPENING_LINES]
    return " · ".join(filter(None, (line.lstrip("#*- ").strip() for line in lines)))


def _item(
    memory: Memory, now: datetime, last_used: datetime | None, impact: ClaimImpact | None, is_for_staff: bool
) -> Item:
    status = memory.status_as_of(now)
    is_live = status in LIVE_STATUSES
    return Item(
        memory,
        title=title(memory),
        summary=_first_lines(memory.text) if memory.is_page else memory.text,
        provenance=list(
            filter(None, (source_line(memory), confirmation_line(memory), last_use_line(last_used)))
        ),
        ending=ending(status),
        is_live=is_live,
        is_claim=status == Status.CLAIMED,
        can_confirm=is_live and can_confirm(memory) and not is_for_staff,
        can_correct=is_live and can_correct(memory),
        impact=impact,
    )


def system_state(notice: ErasureNotice) -> tuple[SafeString, str]:
    if notice.acknowledged_at:
        return badge(_("Deleted"), "good", "check-circle"), day(notice.acknowledged_at)
    due = _("Due by %(date)s") % {"date": day(notice.due_at)}
    if notice.due_at <= timezone.now():
        return badge(_("Overdue"), "bad", "exclamation-triangle"), due
    return badge(_("Not yet confirmed"), "warn", "clock"), due
