"""The Sources screens: list, detail, revoke and block."""

from collections import Counter
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import Invalid
from memadmin.models import Job, Memory, Owner
from memadmin.review.sources.blocks import (
    BLOCKABLE,
    blocked_among,
    describe_blocks,
    list_blocks,
    remove_block,
    set_all_blocked,
)
from memadmin.review.sources.names import Name, read_names
from memadmin.review.sources.queries import (
    GroupBy,
    SourceGroup,
    get_source_group,
    get_source_record,
    written_by,
)
from memadmin.review.sources.ranking import WINDOW, list_sources
from memadmin.review.sources.revoke import (
    exposure_of_revoked,
    is_revoked,
    preview_revoke,
    proposed_by,
    start_revoke,
)
from memadmin.store.plan import PlanChanged
from memadmin.web.pagination import Choice, choice_links, paginate
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.decorators import reviewer_view, staff_view
from memadmin.web.staff.jobs.messages import revoked_message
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
    GroupBy.RULE: _("Triage rule"),
}
BLOCKED = "blocked"
PREVIEWED = 50
ORDERS = {"trouble": _("Worst record first"), "writes": _("Most writes first"), "latest": _("Latest first")}


class BlockForm(forms.Form):
    name = forms.CharField(
        label=_("Addresses, domains or references"),
        help_text=_("One or several, such as eve@spam.example or @spam.example."),
        widget=forms.Textarea({"rows": 3}),
    )
    by = forms.ChoiceField(
        label=_("Kind"),
        choices=[("", _("Tell from the name")), *((by.value, NOUNS[by]) for by in BLOCKABLE)],
        required=False,
    )
    # From a source's page: the name is a stored one, and needs no reading.
    exact = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def names(self) -> list[Name]:
        for name, errors in self.errors.items():
            raise Invalid(f"{self.fields[name].label}: {errors[0]}")
        by = GroupBy(self.cleaned_data["by"]) if self.cleaned_data["by"] else None
        if by and self.cleaned_data["exact"]:
            return [(by, self.data["name"])]
        return read_names(self.cleaned_data["name"], by)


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
    blocks = describe_blocks(actor, page.rows)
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
    block = blocked_among(source.by, [source.name]).get(source.name)
    context = {
        "source": source,
        "noun": NOUNS[source.by],
        "record": record,
        "refusals": sorted(record.refusals.items()),
        "can_block": source.by in BLOCKABLE,
        "blocked_as": block
        and {"by": block[0].value, "name": block[1], "is_own": block == (source.by, source.name)},
        "is_revoked": not record.revocable and is_revoked(source),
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
        return _revoke_preview(request, actor, source)
    try:
        revoked = start_revoke(actor, source, block="block" in request.POST, seen=request.POST.get("seen"))
    except PlanChanged:
        return _revoke_preview(request, actor, source, changed=True)
    if isinstance(revoked, Job):
        return redirect("job", revoked.pk)
    page = reverse("source", args=[by, example_id])
    return success_response(
        request,
        revoked_message(revoked, proposed_by(actor, source).waiting),
        to=request.path if revoked.is_partial else page,
        undo=revoked.operation if revoked.applied.steps else None,
        undo_to=page,
    )


def _revoke_preview(
    request: HttpRequest, actor: Actor, source: SourceGroup, *, changed: bool = False
) -> HttpResponse:
    preview = preview_revoke(actor, source)
    plan = preview.plan
    retracted = sorted(plan.retracted, key=lambda row: (row.status != Status.ACTIVE, -row.pk.int))
    lists = {
        "retracted": [(row, row.status) for row in retracted],
        "brought_back": [(step.memory, step.to_status) for step in plan.brought_back],
        "kept": [(step.memory, step.to_status) for step in plan.kept],
        "closed": [(row, row.status) for row in plan.closed],
    }
    context = {
        "source": source,
        "preview": preview,
        **{name: {"count": len(rows), "shown": _shown(rows[:PREVIEWED])} for name, rows in lists.items()},
        "corrected": {
            "count": preview.corrected.count(),
            "shown": [(row, row.status, row.owner) for row in preview.corrected[:PREVIEWED]],
        },
        "changed": changed,
        "just_blocked": changed and "block" in request.POST,
        "is_done": not plan.steps and is_revoked(source),
        "can_block": source.by in BLOCKABLE and not blocked_among(source.by, [source.name]),
        **_rules(actor, source),
    }
    return render(request, "staff/sources/revoke.html", context, status=409 if changed else 200)


def _shown(rows: list[tuple[Memory, str]]) -> list[tuple[Memory, str, Owner | None]]:
    """A plan holds only the ids of stored rows, and new rows whole. One that has just been erased is left out."""
    stored = Memory.objects.with_excerpts().in_bulk([row.pk for row, _status in rows])
    owners = Owner.objects.in_bulk({row.owner_id for row, _status in rows})
    return [
        (stored.get(row.pk, row), status, owners.get(row.owner_id))
        for row, status in rows
        if row.pk in stored or not row.status
    ]


@reviewer_view
@require_POST
def block(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "lift" in request.POST:
        lifted = remove_block(actor, request.POST["lift"])
        message = gettext("Unblocked.") if lifted else gettext("It was not blocked.")
    else:
        names, wanted = BlockForm(request.POST).names(), "unblock" not in request.POST
        message = _block_message(names, set_all_blocked(actor, names, wanted), wanted)
    return success_response(request, message, to=redirect_back(request, reverse("sources")))


def _block_message(names: list[Name], changed: list[Name], blocked: bool) -> str:
    """It counts rather than names, since it travels in a cookie."""
    kinds, unchanged = Counter(by for by, _name in changed), len(names) - len(changed)
    nouns = {
        GroupBy.SENDER: ngettext("%d sender", "%d senders", kinds[GroupBy.SENDER]),
        GroupBy.DOMAIN: ngettext("%d domain", "%d domains", kinds[GroupBy.DOMAIN]),
        GroupBy.REF: ngettext("%d reference", "%d references", kinds[GroupBy.REF]),
    }
    counted = ", ".join(words % kinds[by] for by, words in nouns.items() if kinds[by])
    if blocked:
        sentences = [
            counted and gettext("Blocked %s. Later writes will be refused.") % counted,
            unchanged
            and ngettext("%d was blocked already.", "%d were blocked already.", unchanged) % unchanged,
        ]
    else:
        still = sum(len(blocked_among(by, [name for kind, name in names if kind is by])) for by in BLOCKABLE)
        sentences = [
            counted and gettext("Unblocked %s.") % counted,
            unchanged
            and ngettext("%d had no block of its own.", "%d had no block of their own.", unchanged)
            % unchanged,
            still
            and ngettext("%d is still under a blocked domain.", "%d are still under a blocked domain.", still)
            % still,
        ]
    return " ".join(sentence for sentence in sentences if sentence)
