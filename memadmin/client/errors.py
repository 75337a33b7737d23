"""An exception for each of the server's error codes, and for not reaching it."""

import httpx


class MemadminError(Exception):
    """Anything that a call can raise."""


class ConnectionFailed(MemadminError):
    """No reply came, even after retries. A write may or may not have been carried out."""


class TimedOut(ConnectionFailed):
    pass


class ApiError(MemadminError):
    """The server said no. Raised itself for a code that has no class."""

    code = "unexpected_reply"

    def __init__(self, detail: str, status: int = 0, request_id: str | None = None) -> None:
        super().__init__(detail)
        self.detail, self.status, self.request_id = detail, status, request_id


class Unauthorized(ApiError):
    code = "unauthorized"


class Forbidden(ApiError):
    code = "forbidden"


class NotFound(ApiError):
    code = "not_found"


class Conflict(ApiError):
    code = "conflict"


class TooLarge(ApiError):
    code = "too_large"


class Invalid(ApiError):
    code = "invalid"


class RateLimited(ApiError):
    code = "rate_limited"


class Unavailable(ApiError):
    code = "unavailable"


class Refused(ApiError):
    """The write policy turned a well-formed write away. Carry on without it."""


class QueueFull(Refused):
    code = "queue_full"


class InstructionFromOutside(Refused):
    code = "instruction_from_outside"


class RuleFromOutside(Refused):
    code = "rule_from_outside"


class PreviouslyRejected(Refused):
    code = "previously_rejected"


class Erased(Refused):
    code = "erased"


class OwnerPaused(Refused):
    code = "owner_paused"


class SourceBlocked(Refused):
    code = "source_blocked"


BY_CODE = {
    kind.code: kind for kind in (*ApiError.__subclasses__(), *Refused.__subclasses__()) if kind is not Refused
}
# What a proxy in front of the server says, without a code.
_BY_STATUS = {413: TooLarge, 429: RateLimited, 502: Unavailable, 503: Unavailable, 504: Unavailable}


def error_from(response: httpx.Response) -> ApiError:
    status, request_id = response.status_code, response.headers.get("X-Request-ID")
    try:
        problem = response.json()
        code, detail = str(problem["code"]), str(problem["detail"])
    except (ValueError, KeyError, TypeError):
        return _BY_STATUS.get(status, ApiError)(not_from_memadmin(response), status, request_id)
    error = BY_CODE.get(code, ApiError)(detail, status, request_id)
    error.code = code
    return error


def not_from_memadmin(response: httpx.Response) -> str:
    return (
        f"{response.url.netloc.decode()} answered {response.status_code}, but not as memadmin does. "
        "Check the address, and any proxy in front of it."
    )
