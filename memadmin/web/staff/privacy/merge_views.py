"""A customer's ids: the tab that lists them, and the screens that merge two customers and split an id off."""

from contextlib import suppress
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memadmin.access.lookups import find_owner, get_owner, parse_id
from memadmin.core.actors import Actor
from memadmin.privacy.merging import keys
from memadmin.privacy.merging.identity import merged_rows
from memadmin.privacy.merging.merge import MergePlan, merge_owners, preview_merge
from memadmin.privacy.merging.split import preview_split, split_owner
from memadmin.privacy.merging.split_plan import LISTED
from memadmin.privacy.merging.suggestions import same_address
from memadmin.review.owners import find_owners, record_owner_view, view_owner
from memadmin.store.plan import PlanChanged
from memadmin.web.components import number
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import lookup_view, privacy_view

_SHOWN = 20


@lookup_view
@require_safe
def ids(request: HttpRequest, actor: Actor, owner_id: UUID) -> HttpResponse:
    owner, words = view_owner(actor, owner_id), request.GET.get("q", "").strip()
    exact = find_owner(words) if words else None
    found = [*filter(None, [exact]), *(find_owners(actor, words).order_by("pk")[:_SHOWN] if words else ())]
    bound = keys.bound_keys(owner.pks) if owner.linked_ids else ()
    context = {
        "owner": owner,
        "tab": "ids",
        "merged": merged_rows(owner),
        "keys": [(key, key.reaches(owner), key.covers(owner.pk)) for key in bound],
        "stamp": keys.reach_plan(owner).stamp,
        "words": words,
        "candidates": [each for each in dict.fromkeys(found or ()) if each != owner],
        "suggested": list(same_address(owner)[:_SHOWN]),
    }
    return render(request, "staff/owners/ids.html", context)


@privacy_view
@require_http_methods(["GET", "HEAD", "POST"])
def merge(request: HttpRequest, actor: Actor, owner_id: UUID, other_id: UUID) -> HttpResponse:
    into, source = get_owner(actor, owner_id), get_owner(actor, other_id)
    allowed, already = request.POST.getlist("key"), _("They were merged already.")
    if source == into:
        return success_response(request, already, to=reverse("owner_ids", args=[into.pk]))
    if request.method == "POST":
        extend, seen = (
            [parse_id(raw, _("There is no such key.")) for raw in allowed],
            request.POST.get("seen", ""),
        )
        with suppress(PlanChanged):
            done = merge_owners(actor, source.external_id, into.external_id, seen=seen, extend=extend)
            message = _merged(done.plan, done.keys_suspended) if done.plan else already
            return success_response(request, message, to=reverse("owner_ids", args=[done.owner.pk]))
    plan = preview_merge(actor, source, into)
    for owner in (source, into):
        record_owner_view(actor, owner)
    changed = request.method == "POST"
    context = {"plan": plan, "sides": (source, into), "allowed": allowed, "changed": changed, "most": _SHOWN}
    return render(request, "staff/owners/merge.html", context, status=409 if changed else 200)


def _merged(plan: MergePlan, suspended: int) -> str:
    counted = (
        (plan.memories, ngettext("%s memory moved.", "%s memories moved.", plan.memories)),
        (asked := len(plan.clashes.questions), ngettext("%s question waits.", "%s questions wait.", asked)),
        (suspended, ngettext("%s key is suspended.", "%s keys are suspended.", suspended)),
    )
    return " ".join([_("Merged."), *(words % number(count) for count, words in counted if count)])


@privacy_view
@require_http_methods(["GET", "HEAD", "POST"])
def split(request: HttpRequest, actor: Actor, owner_id: UUID, merged_id: UUID) -> HttpResponse:
    owner, leaves = view_owner(actor, owner_id), None
    if request.method == "POST":
        leaves = request.POST.getlist("leaves")
    if leaves is not None and "recount" not in request.POST:
        try:
            plan = split_owner(actor, owner, merged_id, leaves=leaves, seen=request.POST.get("seen", ""))
        except PlanChanged:
            leaves = None
        else:
            count = plan.tangle.count(True)
            words = ngettext("Split off, with %s memory.", "Split off, with %s memories.", count)
            return success_response(request, words % number(count), to=reverse("owner", args=[plan.head.pk]))
    plan, changed = (
        preview_split(actor, owner, merged_id, leaves),
        request.method == "POST" and leaves is None,
    )
    context = {
        "owner": owner,
        "plan": plan,
        "going": plan.tangle.count(True),
        "staying": plan.tangle.count(False),
        "returning": plan.returning_rows(_SHOWN),
        "is_cut": len(plan.written_since) == LISTED,
        "changed": changed,
    }
    return render(request, "staff/owners/split.html", context, status=409 if changed else 200)


@privacy_view
@require_POST
def extend_key(request: HttpRequest, actor: Actor, owner_id: UUID, key_id: UUID) -> HttpResponse:
    owner = get_owner(actor, owner_id)
    keys.extend_key(actor, owner, key_id, request.POST.get("seen", ""))
    message = _("The key now reaches all of this customer's ids.")
    return success_response(request, message, to=reverse("owner_ids", args=[owner.pk]))
