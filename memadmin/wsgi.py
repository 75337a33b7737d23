"""The WSGI application. `memadmin serve` runs it; another server can too, but runs no scheduled jobs."""

import os
from collections.abc import Iterable, Iterator
from importlib import import_module
from io import BytesIO
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import FileResponse, StreamingHttpResponse

from memadmin.access import write_behind
from memadmin.core.limits import BODY_BYTES
from memadmin.database.lines import borrowed_connection
from memadmin.interpreter import sharing_the_interpreter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memadmin.settings")
_django = get_wsgi_application()
_BLOCK_BYTES = 64 * 1024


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
    if environ.get("PATH_INFO") == "/healthz":
        return _django(environ, start_response)
    with borrowed_connection(), sharing_the_interpreter():
        response = _django(environ, start_response)
    if isinstance(response, FileResponse):
        response.block_size = _BLOCK_BYTES
    elif isinstance(response, StreamingHttpResponse):
        response.streaming_content = _borrowing_for_each(iter(response))
    return response


def _borrowing_for_each(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A slow reader keeps no connection while it takes a chunk in."""
    while True:
        with borrowed_connection(), sharing_the_interpreter():
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


def _measure_body(environ: WSGIEnvironment) -> None:
    """Django reads a chunked body as empty. One byte past the limit is enough to have it refused."""
    body = BytesIO()
    while (room := BODY_BYTES + 1 - body.tell()) > 0 and (chunk := environ["wsgi.input"].read(room)):
        body.write(chunk)
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    environ["wsgi.input"] = body
