"""The enumerated values that are stored and published."""

from enum import StrEnum


class Kind(StrEnum):
    SEMANTIC = "semantic"
    EPISODIC = "episodic"
    WORKING = "working"
    PROCEDURAL = "procedural"


class Status(StrEnum):
    ACTIVE = "active"
    CLAIMED = "claimed"
    SUPERSEDED = "superseded"
    REJECTED = "rejected"
    RETRACTED = "retracted"
    EXPIRED = "expired"


# The statuses that agents read.
LIVE_STATUSES = (Status.ACTIVE, Status.CLAIMED)


class Outcome(StrEnum):
    STORED = "stored"
    CLAIMED = "claimed"
    REPEATED = "repeated"
    PROPOSED = "proposed"


class Mode(StrEnum):
    """How a written fact relates to those that are stored."""

    REPLACE = "replace"
    ADD = "add"
    AUTO = "auto"


class SourceClass(StrEnum):
    TRUSTED = "trusted"
    OWN = "own"
    OUTSIDE = "outside"


class Role(StrEnum):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    AUDITOR = "auditor"
    PRIVACY = "privacy"


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    VOUCH = "vouch"
    PRIVACY = "privacy"


class ActorKind(StrEnum):
    STAFF = "staff"
    AGENT = "agent"
    OWNER = "owner"
    SYSTEM = "system"
