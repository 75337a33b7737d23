"""The checks that come before the protocol: origin, key, rate and size."""

from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from memadmin.core import limits
from memadmin.core.errors import Forbidden, MethodNotAllowed, Problem, TooLarge
from memadmin.mcp.auth import caller_for

_INVALID_REQUEST = -32600


@csrf_exempt
def endpoint(request: HttpRequest) -> HttpResponse:
    try:
        _check(request)
        caller = caller_for(request.headers)
        limits.check_containers(request.body)
    except Problem as problem:
        return _refusal(problem)
    # Imported here because the SDK is slow to load, and many installations never use it.
    from memadmin.mcp.server import handle_request

    return handle_request(request, caller)


def _check(request: HttpRequest) -> None:
    ours = (settings.PUBLIC_URL, f"{request.scheme}://{request.get_host()}")
    if request.headers.get("Origin", ours[0]) not in ours:
        raise Forbidden("Requests from another site's pages are refused.")
    if request.method != "POST":
        raise MethodNotAllowed("This is an MCP endpoint. It takes only POST, and keeps no session or stream.")
    declared = request.META.get("CONTENT_LENGTH") or "0"
    if str(declared).isdecimal() and int(declared) > limits.BODY_BYTES:
        raise TooLarge(
            f"The request is larger than {limits.BODY_BYTES // limits.MIB} MiB, which is the limit."
        )


def _refusal(problem: Problem) -> HttpResponse:
    """As a JSON-RPC error, whose message MCP clients show."""
    error = {"code": _INVALID_REQUEST, "message": problem.detail, "data": {"code": problem.code}}
    response = JsonResponse({"jsonrpc": "2.0", "id": None, "error": error}, status=problem.status)
    if problem.status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if problem.status == HTTPStatus.METHOD_NOT_ALLOWED:
        response["Allow"] = "POST"
    if "retry_after" in problem.extra:
        response["Retry-After"] = str(problem.extra["retry_after"])
    return response
