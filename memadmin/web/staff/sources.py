"""What else did it write? Sources, and revoking or blocking one."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.review import block_list, blocking, revoking
from memadmin.review.source_list import WINDOW, list_sources
from memadmin.review.source_rules import proposed_by
from memadmin.review.sources import By, Origin, get_origin, record_of, written_by
from memadmin.web.paging import Choice, choice_links, paginate
from memadmin.web.replies import back, done
from memadmin.web.staff.guards import reviewer_view, staff_view
from memadmin.web.staff.memory_tables import MemoryTable
from memadmin.web.staff.rules.tables import proposal_rows

GROUPINGS = {By.SENDER: _("Senders"), By.DOMAIN: _("Domains"), By.REF: _("References"), By.RUN: _("Runs")}
NOUNS = {By.SENDER: _("Sender"), By.DOMAIN: _("Domain"), By.REF: _("Reference"), By.RUN: _("Run")}
BLOCKED = "blocked"
ORDERS = {"trouble": _("Worst record first"), "writes": _("Most writes first"), "latest": _("Latest first")}


class BlockForm(forms.Form):
    by = forms.ChoiceField(label=_("Kind"), choices=[(by.value, NOUNS[by]) for by in blocking.BLOCKABLE])
    name = forms.CharField(label=_("Address, domain or reference"), max_length=limits.SOURCE_REF_CHARS)


@staff_view
@require_safe
def sources(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.GET.get("by") == BLOCKED:
        return _blocked(request, actor)
    by = By(request.GET["by"]) if request.GET.get("by") in GROUPINGS else By.SENDER
    words, order = request.GET.get("q", "").strip(), request.GET.get("order", "")
    listed = list_sources(actor, by, words, order)
    context = {
        "by": by.value,
        "noun": NOUNS[by],
        "groupings": _groupings(request),
        "words": words,
        "order": order,
        "orders": ORDERS,
        "listed": listed,
        "blocked": blocking.blocked_among(by, [tally.name for tally in listed.tallies]),
        "window": WINDOW,
        "block_form": BlockForm(),
    }
    return render(request, "staff/sources/list.html", context)


def _blocked(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = paginate(request, block_list.standing_blocks(actor), ["-at"], per_page=50)
    blocks = block_list.describe(actor, page.rows)
    context = {
        "groupings": _groupings(request),
        "page": page,
        "blocks": [(each, NOUNS[By(each.by)] if each.by else "") for each in blocks],
        "block_form": BlockForm(),
    }
    return render(request, "staff/sources/blocked.html", context)


def _groupings(request: HttpRequest) -> list[Choice]:
    labels = {each.value: label for each, label in GROUPINGS.items()}
    return choice_links(request, "by", {**labels, BLOCKED: _("Blocked")})


@staff_view
@require_safe
def source(request: HttpRequest, actor: Actor, by: str, example_id: UUID) -> HttpResponse:
    origin = get_origin(actor, By(by), example_id)
    record = record_of(actor, origin)
    rows = written_by(actor, origin)
    context = {
        "origin": origin,
        "noun": NOUNS[origin.by],
        "record": record,
        "refusals": sorted(record.refusals.items()),
        "can_block": origin.by in blocking.BLOCKABLE,
        "is_blocked": bool(blocking.blocked_among(origin.by, [origin.name])),
        "table": MemoryTable(request, rows, total=record.writes),
        "reach": revoking.reach_of_revoked(actor, origin),
        **_rules(actor, origin),
    }
    return render(request, "staff/sources/source.html", context)


def _rules(actor: Actor, origin: Origin) -> dict[str, object]:
    proposed = proposed_by(actor, origin)
    return {"proposed": proposed, "proposal_rows": proposal_rows(proposed.shown)}


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def revoke(request: HttpRequest, actor: Actor, by: str, example_id: UUID) -> HttpResponse:
    origin = get_origin(actor, By(by), example_id)
    if request.method != "POST":
        context = {
            "origin": origin,
            "preview": revoking.preview(actor, origin),
            "can_block": origin.by in blocking.BLOCKABLE
            and not blocking.blocked_among(origin.by, [origin.name]),
            **_rules(actor, origin),
        }
        return render(request, "staff/sources/revoke.html", context)
    revoked = revoking.revoke(actor, origin, block="block" in request.POST)
    waiting = proposed_by(actor, origin).waiting
    words = [
        ngettext("Retracted %d memory.", "Retracted %d memories.", revoked.retracted) % revoked.retracted,
        revoked.brought_back and gettext("Brought back %d that it had displaced.") % revoked.brought_back,
        revoked.blocked and gettext("It is blocked, and Undo leaves it blocked."),
        waiting
        and ngettext(
            "%d rule proposal still waits for an admin.",
            "%d rule proposals still wait for an admin.",
            waiting,
        )
        % waiting,
        revoked.remaining and gettext("%d remain: revoke again to go on.") % revoked.remaining,
    ]
    page = reverse("source", args=[by, example_id])
    return done(
        request,
        " ".join(sentence for sentence in words if sentence),
        to=request.path if revoked.remaining else page,
        undo=revoked.operation if revoked.retracted else None,
        undo_to=page,
    )


@reviewer_view
@require_POST
def block(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "lift" in request.POST:
        wanted, changed = False, blocking.lift(actor, request.POST["lift"])
    else:
        form, wanted = BlockForm(request.POST), "unblock" not in request.POST
        for name, errors in form.errors.items():
            raise Invalid(f"{form.fields[name].label}: {errors[0]}")
        changed = blocking.set_blocked(actor, By(form.cleaned_data["by"]), form.cleaned_data["name"], wanted)
    if wanted:
        message = (
            gettext("Blocked. Its writes will be refused.") if changed else gettext("It was blocked already.")
        )
    else:
        message = gettext("Unblocked.") if changed else gettext("It was not blocked.")
    return done(request, message, to=back(request, reverse("sources")))
