"""A customer's card, and a group of claims that are alike."""

from collections import Counter, defaultdict
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from memadmin.access.lookups import NO_SUCH_MEMORY, get_memory, get_owner, parse_id
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.models import Memory
from memadmin.review.claims import groups
from memadmin.review.claims.bulk import BULK_ROWS
from memadmin.review.claims.card import Card, Choice, decide_card, preview_card, waiting_alone
from memadmin.review.claims.queue import reserve_all
from memadmin.store.plan import Effect
from memadmin.web.responses import error_response, success_response
from memadmin.web.staff.claims.filters import row_number
from memadmin.web.staff.claims.tables import reasons_for
from memadmin.web.staff.decorators import reviewer_view, staff_view


class CardForm(NamedTuple):
    lines: list[UUID]
    # The lines whose choice is not the suggestion that was shown.
    flipped: dict[UUID, Choice]
    # Whether the page showed what these choices do. Without JavaScript, a flip is not previewed by itself.
    was_previewed: bool

    @classmethod
    def read(cls, sent: QueryDict) -> "CardForm":
        lines, flipped, was_previewed = [], {}, True
        try:
            for value in sent.getlist("line"):
                line_id, suggested, shown = value.split(":")
                lines.append(UUID(line_id))
                choice = Choice(sent.get(f"choice-{line_id}", shown))
                was_previewed &= choice == shown
                if choice != suggested:
                    flipped[lines[-1]] = choice
        except ValueError:
            raise Invalid(
                _("The card names a line or a choice that does not exist. Reload the page.")
            ) from None
        return cls(lines, flipped, was_previewed)


class Place(NamedTuple):
    """Where a card is in the reviewer's walk. Its address carries this."""

    # Its first line.
    start: int = 0
    # For the cards of one group's customers: what they share, and one of the claims.
    alike: str = ""
    example: str = ""

    @classmethod
    def read(cls, request: HttpRequest) -> "Place":
        start, alike = row_number(request.GET.get("start", "0"), "start"), request.GET.get("alike", "")
        if alike not in list(groups.Alike):
            return cls(start)
        return cls(start, alike, str(parse_id(request.GET.get("example", ""), NO_SUCH_MEMORY)))

    @property
    def query(self) -> str:
        given = {name: value for name, value in self._asdict().items() if value}
        return f"?{urlencode(given)}" if given else ""

    def url(self, owner_id: UUID, further: int = 0) -> str:
        return reverse("card", args=[owner_id]) + self._replace(start=self.start + further).query

    def next_url(self, actor: Actor, owner_id: UUID) -> str:
        example = self.example and Memory.objects.visible_to(actor).filter(pk=self.example).first()
        if not example:
            return _next_url(owner_id)
        by = groups.Alike(self.alike)
        following = groups.next_customer(actor, groups.Group(by, getattr(example, by.column)), owner_id)
        return self._replace(start=0).url(following) if following else _next_url(example.pk)


@staff_view
@require_safe
def card(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    start = Place.read(request).start
    return _show(request, actor, preview_card(actor, get_owner(actor, owner_id), start=start))


@reviewer_view
@require_POST
def preview(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    form = CardForm.read(request.POST)
    return _show(
        request, actor, preview_card(actor, get_owner(actor, owner_id), form.flipped, lines=form.lines)
    )


@reviewer_view
@require_POST
def decide(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, form, place = get_owner(actor, owner_id), CardForm.read(request.POST), Place.read(request)
    if not form.was_previewed:
        messages.info(
            request, _("This is what your choices would do. Nothing is decided until you apply them.")
        )
        return _show(request, actor, preview_card(actor, owner, form.flipped, lines=form.lines))
    try:
        done = decide_card(
            actor, owner, seen=request.POST.get("seen", ""), lines=form.lines, choices=form.flipped
        )
    except (Conflict, Invalid) as problem:
        error_response(request, problem)
        again = preview_card(actor, owner, form.flipped, start=place.start)
        return _show(request, actor, again, problem.status)
    to = place.url(owner.pk, len(done.left)) if done.more else place.next_url(actor, owner.pk)
    return success_response(request, _message(done), to=to, undo=done.operation, undo_to=place.url(owner.pk))


@staff_view
@require_safe
def group(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    claim = get_memory(actor, memory_id)
    found = groups.groups_of(actor, [claim]).get(claim.pk)
    if not found or not (members := groups.preview_group(actor, found)):
        return HttpResponseRedirect(reverse("claim", args=[claim.pk]))
    by_text = defaultdict(list)
    for member in members:
        by_text[member.impact.claim.digest].append(member)
    context = {
        "claim": claim,
        "group": found,
        "texts": [
            (each, _one_of_each_source(each)) for each in sorted(by_text.values(), key=len, reverse=True)
        ],
        "claims": len(members),
        "customers": len({member.impact.claim.owner_id for member in members}),
        "is_cut": len(members) == BULK_ROWS,
        "approvable": sum(not member.why_alone for member in members),
        "reasons": list(dict.fromkeys(why for member in members for why in reasons_for(member.impact))),
        "reservation": reserve_all(actor, [claim]) if actor.can_review else None,
        "next_url": _next_url(claim.pk),
        "cards_url": Place(0, found.by, str(claim.pk)).url(members[0].impact.claim.owner_id),
    }
    return render(request, "staff/claims/group.html", context)


def _one_of_each_source(members: list[groups.Member]) -> list[Memory]:
    return list({member.impact.claim.source_type: member.impact.claim for member in members}.values())


def _next_url(after: UUID) -> str:
    return f"{reverse('card_next')}?after={after}"


def _message(done: Card) -> str:
    chosen = Counter("answered" if line.newer else line.choice for line in done.decided)
    approved = sum(chosen[choice] for choice in (Choice.APPROVE, Choice.BOTH, Choice.REPLACE))
    replaced, marked = len(_ended(done)), sum(bool(row.outdated_by_id) for row in _standing(done))
    counts = (
        (approved, ngettext("Approved %d claim.", "Approved %d claims.", approved)),
        (n := chosen[Choice.REJECT], ngettext("Rejected %d claim.", "Rejected %d claims.", n)),
        (
            n := chosen[Choice.OUTDATED],
            ngettext("Closed %d outdated claim.", "Closed %d outdated claims.", n),
        ),
        (n := chosen["answered"], ngettext("Answered %d question.", "Answered %d questions.", n)),
        (replaced, ngettext("%d earlier fact has ended.", "%d earlier facts have ended.", replaced)),
        (marked, ngettext("%d fact is possibly outdated.", "%d facts are possibly outdated.", marked)),
        (n := len(done.left), ngettext("%d line still waits.", "%d lines still wait.", n)),
    )
    return " ".join(words % count for count, words in counts if count)


def _standing(shown: Card) -> list[Memory]:
    return [step.memory for step in shown.plan.steps if step.to_status == Status.ACTIVE]


def _ended(shown: Card) -> list[Memory]:
    """The facts that agents believed before the card, and will not after it."""
    closed = [row for row in shown.plan.rows(Effect.CLOSED) if row.status == Status.RETRACTED]
    return [*shown.plan.rows(Effect.REPLACED), *closed]


def _show(request: HttpRequest, actor: Actor, shown: Card, status: int = 200) -> HttpResponse:
    rows, place = [line.memory for line in shown.lines], Place.read(request)
    added = shown.plan.rows(Effect.ACTIVATED)
    ended_on = {row.pk: number for number, line in enumerate(shown.lines, 1) for row in line.ended}
    context = {
        "card": shown,
        "lines": [(line, None if line.newer else ended_on.get(line.id)) for line in shown.lines],
        "owner": shown.owner,
        "added": added,
        "ended": _ended(shown),
        "staying": [row for row in (*_standing(shown), *shown.facts) if row not in added],
        "grouped": groups.groups_of(actor, rows),
        "still_claims": [line.memory for line in shown.left if not line.newer],
        "alone": waiting_alone(actor, shown.owner),
        "reservation": reserve_all(actor, rows) if actor.can_review else None,
        "query": place.query,
        "rest_url": place.url(shown.owner.pk, len(rows)),
        "next_url": place.next_url(actor, shown.owner.pk),
    }
    return render(request, "staff/claims/card.html", context, status=status)
