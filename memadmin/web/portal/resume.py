"""Remembers where a visit ended and what had been typed, for the next sign-in in the same browser.

It is kept in a cookie, so the server stores nothing that an erasure would have to reach.
"""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from memadmin.models import Memory, Owner

COOKIE = "memadmin_resume"
KEPT_FOR = timedelta(days=1)
# Browsers drop a cookie of more than 4,096 bytes.
_COOKIE_BYTES = 3_900
_TEXT_FIELDS = ("text", "reason")
# The page to return to from an address that is not one.
_PAGES = dict.fromkeys(("portal_pause", "portal_json", "portal_copy"), "portal_choices")


def typed_text(request: HttpRequest) -> dict[str, str]:
    return {name: text for name in _TEXT_FIELDS if (text := request.POST.get(name, "")).strip()}


def cookie_for(request: HttpRequest) -> tuple[str, bool]:
    """Its value, and whether the typed text fits in it."""
    match = request.resolver_match
    assert match is not None
    ids: list[str] = []
    if memory_id := match.kwargs.get("memory_id"):
        path, ids = reverse("portal_memory", args=[memory_id]), [str(memory_id)]
    elif match.url_name in _PAGES:
        path = reverse(_PAGES[match.url_name])
    else:
        sent = request.POST if request.method == "POST" else request.GET
        ticks = {name: sent.getlist(name) for name in ("id", "also", "everywhere")}
        query = urlencode(ticks, doseq=True) if request.method == "POST" else request.GET.urlencode()
        path, ids = f"{request.path}?{query}".rstrip("?"), ticks["id"][:1]
    place = {"path": path, "ids": ids}
    whole = signing.dumps(place | {"typed": typed_text(request)}, salt=COOKIE, compress=True)
    if len(whole) <= _COOKIE_BYTES:
        return whole, True
    return signing.dumps(place, salt=COOKIE, compress=True), False


def remember(request: HttpRequest, response: HttpResponseBase) -> None:
    value, _ = cookie_for(request)
    # Reloading a page, or opening another, must not replace text that is waiting.
    if len(value) <= _COOKIE_BYTES and (typed_text(request) or not _read(request).get("typed")):
        secure, path = settings.SESSION_COOKIE_SECURE, reverse("portal")
        response.set_cookie(COOKIE, value, KEPT_FOR, path=path, secure=secure, httponly=True, samesite="Lax")


def return_path(request: HttpRequest, owner: Owner) -> str | None:
    """None if nothing is remembered, or if it was about someone else's memories."""
    place = _read(request)
    try:
        ids = [UUID(raw) for raw in place.get("ids", ())]
    except ValueError:
        return None
    return place.get("path") if not ids or Memory.objects.filter(owner=owner, pk__in=ids).exists() else None


def waiting_text(request: HttpRequest) -> dict[str, str]:
    """What was typed on this page before the sign-in ended."""
    place = _read(request)
    return place.get("typed", {}) if place.get("path") == request.path else {}


def forget(response: HttpResponseBase) -> None:
    response.delete_cookie(COOKIE, path=reverse("portal"), samesite="Lax")


def _read(request: HttpRequest) -> dict[str, Any]:
    try:
        return signing.loads(request.COOKIES.get(COOKIE, ""), salt=COOKIE, max_age=KEPT_FOR)
    except signing.BadSignature:
        return {}


def has_text(request: HttpRequest) -> bool:
    return bool(_read(request).get("typed"))
