"""The WSGI application. `memadmin serve` runs it; another server can too, but runs no scheduled jobs."""

import os
from collections.abc import Iterable
from importlib import import_module
from io import BytesIO
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from memadmin.access import write_behind
from memadmin.core.limits import BODY_BYTES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memadmin.settings")
_django = get_wsgi_application()


def _warm_up() -> None:
    """Load now what the first request would otherwise wait for."""
    from memadmin.recall.embeddings import embedder

    import_module(settings.ROOT_URLCONF)
    embedder()


_warm_up()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    write_behind.start()
    if "HTTP_TRANSFER_ENCODING" in environ and environ.get("wsgi.input_terminated"):
        _measure_body(environ)
    return _django(environ, start_response)


def _measure_body(environ: WSGIEnvironment) -> None:
    """Django reads a chunked body as empty. One byte past the limit is enough to have it refused."""
    body = BytesIO()
    while (room := BODY_BYTES + 1 - body.tell()) > 0 and (chunk := environ["wsgi.input"].read(room)):
        body.write(chunk)
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    environ["wsgi.input"] = body
