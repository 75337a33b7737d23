"""Believes X-Forwarded-For and X-Forwarded-Proto, but only from the proxies that the operator names."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from memadmin.web.middleware import Handler


def forwarded_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        if settings.TRUSTED_PROXIES and _is_proxy(_parse(meta.get("REMOTE_ADDR", ""))):
            if client := _client(meta.get("HTTP_X_FORWARDED_FOR", "")):
                meta["REMOTE_ADDR"] = str(client)
            if meta.get("HTTP_X_FORWARDED_PROTO", "").rpartition(",")[2].strip() == "https":
                meta["wsgi.url_scheme"] = "https"
        else:
            meta.pop("HTTP_X_REQUEST_ID", None)
        return get_response(request)

    return middleware


def _client(forwarded_for: str) -> IPv4Address | IPv6Address | None:
    """Read from the right: whatever stands before the first stranger, that stranger wrote."""
    address = None
    for hop in reversed(forwarded_for.split(",")):
        address = _parse(hop)
        if not _is_proxy(address):
            break
    return address


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.TRUSTED_PROXIES)
