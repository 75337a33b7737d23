"""The Sources screens: list, detail, revoke and block."""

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
from memadmin.review.sources.blocks import (
    BLOCKABLE,
    blocked_among,
    describe_block,
    list_blocks,
    remove_block,
    set_blocked,
)
from memadmin.review.sources.queries import (
    GroupBy,
    SourceGroup,
    get_source_group,
    get_source_record,
    written_by,
)
from memadmin.review.sources.ranking import WINDOW, list_sources
from memadmin.review.sources.revoke import exposure_of_revoked, preview_revoke, proposed_by, revoke_source
from memadmin.web.pagination import Choice, choice_links, paginate
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.memories.tables import MemoryTable
from memadmin.web.staff.rules.tables import proposal_rows

GROUPINGS = {
    GroupBy.SENDER: _("Senders"),
    GroupBy.DOMAIN: _("Domains"),
    GroupBy.REF: _("References"),
    GroupBy.RUN: _("Runs"),
}
NOUNS = {
    GroupBy.SENDER: _("Sender"),
    GroupBy.DOMAIN: _("Domain"),
    GroupBy.REF: _("Reference"),
    GroupBy.RUN: _("Run"),
}
BLOCKED = "blocked"
ORDERS = {"trouble": _("Worst record first"), "writes": _("Most writes first"), "latest": _("Latest first")}


class BlockForm(forms.Form):
    by = forms.ChoiceField(label=_("Kind"), choices=[(by.value, NOUNS[by]) for by in BLOCKABLE])
    name = forms.CharField(label=_("Address, domain or reference"), max_length=limits.SOURCE_REF_CHARS)


@staff_view
@require_safe
def sources(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.GET.get("by") == BLOCKED:
        return _blocked(request, actor)
    by = GroupBy(request.GET["by"]) if request.GET.get("by") in GROUPINGS else GroupBy.SENDER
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
        "blocked": blocked_among(by, [counts.name for counts in listed.sources]),
        "window": WINDOW,
        "block_form": BlockForm(),
    }
    return render(request, "staff/sources/list.html", context)


def _blocked(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = paginate(request, list_blocks(actor), ["-at"], per_page=50)
    blocks = describe_block(actor, page.rows)
    context = {
        "groupings": _groupings(request),
        "page": page,
        "blocks": [(each, NOUNS[GroupBy(each.by)] if each.by else "") for each in blocks],
        "block_form": BlockForm(),
    }
    return render(request, "staff/sources/blocked.html", context)


def _groupings(request: HttpRequest) -> list[Choice]:
    labels = {each.value: label for each, label in GROUPINGS.items()}
    return choice_links(request, "by", {**labels, BLOCKED: _("Blocked")})


@staff_view
@require_safe
def source_detail(request: HttpRequest, actor: Actor, by: str, example_id: UUID) -> HttpResponse:
    source = get_source_group(actor, GroupBy(by), example_id)
    record = get_source_record(actor, source)
    rows = written_by(actor, source)
    context = {
        "source": source,
        "noun": NOUNS[source.by],
        "record": record,
        "refusals": sorted(record.refusals.items()),
        "can_block": source.by in BLOCKABLE,
        "is_blocked": bool(blocked_among(source.by, [source.name])),
        "table": MemoryTable(request, rows, total=record.writes),
        "exposure": exposure_of_revoked(actor, source),
        **_rules(actor, source),
    }
    return render(request, "staff/sources/source.html", context)


def _rules(actor: Actor, source: SourceGroup) -> dict[str, object]:
    proposed = proposed_by(actor, source)
    return {"proposed": proposed, "proposal_rows": proposal_rows(proposed.shown)}


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def revoke(request: HttpRequest, actor: Actor, by: str, example_id: UUID) -> HttpResponse:
    source = get_source_group(actor, GroupBy(by), example_id)
    if request.method != "POST":
        context = {
            "source": source,
            "preview": preview_revoke(actor, source),
            "can_block": source.by in BLOCKABLE and not blocked_among(source.by, [source.name]),
            **_rules(actor, source),
        }
        return render(request, "staff/sources/revoke.html", context)
    revoked = revoke_source(actor, source, block="block" in request.POST)
    waiting = proposed_by(actor, source).waiting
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
    return success_response(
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
        wanted, changed = False, remove_block(actor, request.POST["lift"])
    else:
        form, wanted = BlockForm(request.POST), "unblock" not in request.POST
        for name, errors in form.errors.items():
            raise Invalid(f"{form.fields[name].label}: {errors[0]}")
        changed = set_blocked(actor, GroupBy(form.cleaned_data["by"]), form.cleaned_data["name"], wanted)
    if wanted:
        message = (
            gettext("Blocked. Its writes will be refused.") if changed else gettext("It was blocked already.")
        )
    else:
        message = gettext("Unblocked.") if changed else gettext("It was not blocked.")
    return success_response(request, message, to=redirect_back(request, reverse("sources")))
