"""Every refusal that a door can show. The codes are public: programs match on them."""


class Problem(Exception):
    """A refusal whose message names the cause and the cure, and never quotes a memory."""

    code = "invalid"
    status = 422

    def __init__(self, detail: str, **extra: object) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra


class Invalid(Problem):
    pass


class Unauthorized(Problem):
    code, status = "unauthorized", 401


class Forbidden(Problem):
    code, status = "forbidden", 403


class NotFound(Problem):
    code, status = "not_found", 404


class MethodNotAllowed(Problem):
    code, status = "method_not_allowed", 405


class Conflict(Problem):
    code, status = "conflict", 409


class TooLarge(Problem):
    code, status = "too_large", 413


class RateLimited(Problem):
    code, status = "rate_limited", 429


class QueueFull(Problem):
    code, status = "queue_full", 429


class Unavailable(Problem):
    code, status = "unavailable", 503


class InstructionFromOutside(Problem):
    code = "instruction_from_outside"


class RuleFromOutside(Problem):
    code = "rule_from_outside"


class PreviouslyRejected(Problem):
    code = "previously_rejected"


class Erased(Problem):
    code = "erased"


class OwnerPaused(Problem):
    code = "owner_paused"


class SourceBlocked(Problem):
    code = "source_blocked"
