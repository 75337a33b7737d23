"""Joins the stylesheets, and the scripts, into one file each that a browser can keep for good."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

CONTENT_TYPES = {"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8"}


@dataclass(frozen=True)
class Bundle:
    content: bytes
    compressed: bytes
    version: str


@cache
def bundle(kind: str) -> Bundle:
    files = sorted(Path(settings.STATICFILES_DIRS[0]).glob(f"{kind}/*.{kind}"))
    content = b"\n".join(file.read_bytes() for file in files)
    return Bundle(content, gzip.compress(content), hashlib.sha256(content).hexdigest()[:12])


@cache
def asset_url(kind: str) -> str:
    return f"{reverse(f'asset_{kind}')}?v={bundle(kind).version}"


@require_safe
def asset(request: HttpRequest, kind: str) -> HttpResponse:
    joined = bundle(kind)
    # During a rolling upgrade an old process must not have its bytes kept under the new version.
    is_current = request.GET.get("v") == joined.version
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable" if is_current else "no-cache",
        "Content-Type": CONTENT_TYPES[kind],
        "Vary": "Accept-Encoding",
    }
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(joined.compressed, headers={**headers, "Content-Encoding": "gzip"})
    return HttpResponse(joined.content, headers=headers)
