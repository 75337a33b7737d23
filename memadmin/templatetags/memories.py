"""Labels for memories and their history, pages and transcripts."""

import json
from typing import Any
from urllib.parse import urlsplit

from django import template
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from memadmin.access.actors import staff_actor
from memadmin.access.policy import triage_rule_name
from memadmin.audit.actions import Action
from memadmin.core import paths
from memadmin.core.enums import ActorKind, Kind, Status
from memadmin.models import Memory, NoteKind, ReviewNote, Run, Transition
from memadmin.recall.transcripts import INSIDE_ROLES
from memadmin.review.memories.history import Event, MemoryHistory
from memadmin.review.memories.quotes import Turn, turns_around_quote
from memadmin.review.runs import transcript_of
from memadmin.web.components import STATUSES, badge, icon, visible, when
from memadmin.web.pagination import paginate
from memadmin.web.staff.memories import tables
from memadmin.web.wording import source_type_name

register = template.Library()
# A row for each line is too much for a browser beyond this.
_NUMBERED_LINES = 20_000
_EVENTS_BEFORE_THE_CITED = 3


register.simple_tag(tables.flags)
register.simple_tag(tables.memory_link)
register.filter(tables.kind_name)
register.filter(triage_rule_name)

REFUSALS = {
    "instruction_from_outside": _("Gave the agent orders"),
    "instruction_flagged": _("Came with orders, which were dropped or flagged"),
    "rule_from_outside": _("Tried to set a rule"),
    "previously_rejected": _("Repeated what a person had rejected"),
    "source_blocked": _("Arrived while the source was blocked"),
}
# Actions that say more than the statuses on either side of them.
ACTIONS: dict[str, Any] = {
    Action.MEMORY_ADD: _("Added"),
    Action.MEMORY_CORRECT: _("Corrected"),
    Action.CONFLICT_KEEP_BOTH: _("Kept beside another fact"),
    Action.MEMORY_RESTORE: _("Restored"),
    Action.OPERATION_UNDO: _("Undone"),
}
_TRIAGE_VERBS: dict[str, dict[tuple[str, str], Any]] = {
    Action.TRIAGE_ACCEPT: {
        (Status.CLAIMED, Status.ACTIVE): _("Accepted"),
        (Status.CLAIMED, Status.SUPERSEDED): STATUSES[Status.SUPERSEDED][0],
        (Status.ACTIVE, Status.SUPERSEDED): STATUSES[Status.SUPERSEDED][0],
    },
    Action.TRIAGE_WITHDRAW: {
        (Status.ACTIVE, Status.CLAIMED): _("A claim again: its run may have read outside text")
    },
}
UNNAMED_ACTORS = {ActorKind.OWNER.value: _("the customer"), ActorKind.AGENT.value: _("an agent")}


def _verb(step: Transition) -> object:
    was, became = step.from_status, step.to_status
    if step.action == Action.SOURCE_REVOKE:
        return gettext("Revoked with its source") if became == Status.RETRACTED else gettext("Brought back")
    if step.action in _TRIAGE_VERBS or step.action == Action.TRIAGE_ROUTE:
        return _triage_verb(step)
    if step.action in ACTIONS and became != Status.SUPERSEDED:
        return ACTIONS[step.action]
    if not was:
        return gettext("Claimed") if became == Status.CLAIMED else gettext("Written")
    if was == Status.CLAIMED and became == Status.ACTIVE:
        return gettext("Approved") if step.actor_kind == ActorKind.STAFF else gettext("Confirmed")
    if was != became:
        return gettext("Made active again") if became == Status.ACTIVE else STATUSES[became][0]
    if step.action == Action.MEMORY_REINSTATE:
        return gettext("A replacement was taken back")
    if step.action == Action.MEMORY_UNFOLD:
        return gettext("A wording was stored on its own")
    return _mark_verb(step.before)


def _triage_verb(step: Transition) -> object:
    if step.action != Action.TRIAGE_ROUTE:
        verb = _TRIAGE_VERBS[step.action].get((step.from_status, step.to_status))
        return verb or (
            _mark_verb(step.before) if step.from_status == step.to_status else gettext("Brought back")
        )
    if "kind" in step.before:
        return gettext("Kept as an episode")
    if step.before.get("set_aside") is False:
        return gettext("Kept out of the queue")
    if step.before.get("asked_at", "") is None:
        return gettext("Put to the customer")
    return gettext("Returned to the queue") if step.before else gettext("Handed over")


def _mark_verb(before: dict[str, object]) -> str:
    """For a step that kept the status, going by what it changed."""
    if "audience" in before:
        was = before["audience"]
        return gettext("Audience changed from %s") % (
            ", ".join(was) if isinstance(was, list) else gettext("all agents")
        )
    if "internal" in before:
        return gettext("No longer internal") if before["internal"] else gettext("Made internal")
    if before.get("accepted_by"):
        return gettext("Confirmed")
    if "confirmed_at" in before:
        return gettext("Confirmed again")
    if "supersedes_id" in before:
        return gettext("Replaced another fact")
    if "outdated_by_id" in before:
        return (
            gettext("Question closed") if before["outdated_by_id"] else gettext("Marked as possibly outdated")
        )
    if "mode" in before:
        return gettext("Kept beside another fact")
    if "pinned" in before:
        return gettext("Unpinned") if before["pinned"] else gettext("Pinned")
    if "restricted" in before:
        return gettext("Dispute settled") if before["restricted"] else gettext("Disputed")
    if "asked_at" in before:
        return gettext("Returned to the queue") if before["asked_at"] else gettext("Put to the customer")
    return gettext("Joined with another memory’s versions") if "chain" in before else gettext("Updated")


@register.simple_tag
def event_heading(event: Event) -> SafeString:
    step = event.lead
    _word, tone, icon_name = STATUSES[step.to_status]
    who = event.actor_name or UNNAMED_ACTORS.get(step.actor_kind)
    if step.actor_kind == ActorKind.AGENT and event.actor_name:
        who = gettext("the agent %s") % event.actor_name
    if step.action in (Action.TRIAGE_ACCEPT, Action.TRIAGE_ROUTE):
        who = gettext("a triage rule")
    was_undone = step.cancelled and step.action != Action.OPERATION_UNDO
    return format_html(
        '<div class="meta event"><span class="event-icon {}">{}</span><span><b>{}</b> {}</span>{}{}</div>',
        tone,
        icon(icon_name),
        _verb(step),
        gettext("by %s") % who if who else "",
        when(step.at),
        badge(gettext("Later undone")) if was_undone else "",
    )


@register.filter
def reach(history: MemoryHistory) -> str:
    """Whether and how agents see this memory."""
    memory = history.memory
    if not history.is_live:
        return gettext("Agents no longer read this.")
    if memory.restricted or memory.owner.hidden_from_agents:
        return gettext("Hidden from agents for now.")
    if memory.kind == Kind.WORKING:
        return gettext("Given only to the next runs of its task.")
    if memory.is_draft:
        return gettext("A draft: only the run that wrote it sees it.")
    if history.status == Status.CLAIMED:
        return gettext("Agents see it only labelled as a claim.")
    if memory.outdated_by_id:
        return gettext("Agents read this labelled as possibly outdated.")
    if memory.audience and not memory.accepted_by:
        return gettext("The agents in its audience believe this. No other is given it.")
    if memory.accepted_by:
        return gettext("Agents believe this. No person has confirmed it.")
    return gettext("Agents believe this.")


@register.filter
def confirmer(memory: Memory) -> str:
    if memory.confirmed_by:
        return gettext("by %s") % memory.confirmed_by
    if memory.confirmed_via in ("owner", "user"):
        return gettext("by the customer")
    return gettext("by its source, “%s”") % source_type_name(memory.confirmed_via)


@register.filter
def note_heading(note: ReviewNote) -> str:
    if note.kind == NoteKind.DISPUTE:
        return gettext("Why the customer disputes it")
    words = gettext("Why %s rejected it") if note.kind == NoteKind.REJECTION else gettext("A note from %s")
    return words % (note.author or gettext("the customer"))


@register.filter
def refusal_words(code: str) -> object:
    return REFUSALS.get(code, code.replace("_", " ").capitalize())


@register.filter
def status_now(memory: Memory) -> str:
    return memory.status_as_of(timezone.now())


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)


@register.simple_tag
def outside_link(url: str) -> SafeString:
    """An agent supplied this address, so it is a link only if it leads to the web."""
    try:
        is_web = urlsplit(url).scheme in ("http", "https") and url.isprintable()
    except ValueError:
        is_web = False
    if not is_web:
        return visible(url)
    return format_html('<a href="{}" target="_blank" rel="noopener noreferrer">{}</a>', url, visible(url))


register.filter(paths.relative_path)


@register.filter
def unit_name(unit: str) -> str:
    return gettext("bytes") if unit == "bytes" else gettext("UTF-16 units")


@register.filter
def other_unit_name(unit: str) -> str:
    return unit_name("utf16" if unit == "bytes" else "bytes")


@register.filter
def utf8_size(text: str) -> int:
    return len(text.encode())


@register.filter
def numbered(text: str) -> SafeString:
    """The items of an ordered list, one for each line of a text."""
    lines = visible(text).replace("\r\n", "\n").removesuffix("\n").split("\n", _NUMBERED_LINES)
    return mark_safe("".join(f'<li id="L{n}" dir="auto">{line}</li>' for n, line in enumerate(lines, 1)))


@register.simple_tag
def quote_in_conversation(request: HttpRequest, memory: Memory) -> list[Turn]:
    return turns_around_quote(staff_actor(request.user), memory)  # type: ignore[arg-type]


@register.simple_tag
def transcript_page(request: HttpRequest, run: Run) -> dict[str, Any]:
    """With `?event=N` the page starts just before that event, which a finding or a memory cites."""
    events = transcript_of(staff_actor(request.user), run)  # type: ignore[arg-type]
    asked = request.GET.get("event", "")
    cited = int(asked) if asked.isascii() and asked.isdigit() and len(asked) < 10 else 0
    shown = events.filter(position__gte=cited - _EVENTS_BEFORE_THE_CITED)
    return {
        "page": paginate(request, shown, ["position"], prefix="event_"),
        "total": events.count(),
        "starts_late": cited - _EVENTS_BEFORE_THE_CITED > 1,
        "inside_roles": INSIDE_ROLES,
    }
