"""Who is acting. Every operation takes one, checks it, and records it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memadmin.core.enums import ActorKind, Role, Scope
from memadmin.core.errors import Forbidden


@dataclass(frozen=True, slots=True)
class Actor:
    kind: ActorKind
    # The door supplies the clock, so that an operation can read the time once it holds its lock.
    now: Callable[[], datetime]
    # The internal id of the member of staff, the key or the owner. Empty for the system.
    id: str = ""
    role: Role | None = None
    scopes: frozenset[str] = frozenset()
    agent_id: int | None = None
    # What audiences call the agent. Without it, a key reads only what has no audience.
    agent_name: str = ""
    # The host's id of the only owner that this actor may touch: a bound key's, or a portal visitor's own.
    bound_owner: str | None = None
    # That owner's ids, if others are merged with theirs.
    bound_ids: frozenset[str] = frozenset()
    # Set for a bound key that may not reach all of those ids: the `filed_under` of the rows that it may read.
    only_filed: frozenset[UUID | None] | None = None
    # A key's source type for MCP calls that name none.
    default_source: str = ""
    # The first characters of the personal token that a member of staff calls with, for the audit log.
    token: str = ""

    @property
    def staff_id(self) -> int | None:
        return int(self.id) if self.kind is ActorKind.STAFF else None

    @property
    def is_agent(self) -> bool:
        return self.kind is ActorKind.AGENT

    @property
    def is_admin(self) -> bool:
        """The system counts: whoever runs a command already holds the database."""
        return self.role is Role.ADMIN or self.kind is ActorKind.SYSTEM

    @property
    def can_review(self) -> bool:
        return self.is_admin or self.role is Role.REVIEWER

    @property
    def can_audit(self) -> bool:
        return self.is_admin or self.role is Role.AUDITOR

    @property
    def is_privacy_officer(self) -> bool:
        return self.role is Role.PRIVACY

    @property
    def can_handle_requests(self) -> bool:
        """Hold, withdraw and carry out requests, and erase or merge owners."""
        return self.is_admin or self.is_privacy_officer

    @property
    def can_export(self) -> bool:
        """Export an owner, log their request, and erase single memories."""
        return self.can_review or self.is_privacy_officer

    def require_staff(self) -> None:
        if self.kind not in (ActorKind.STAFF, ActorKind.SYSTEM):
            raise Forbidden("Only staff can see this.")

    def require_whole_dashboard(self) -> None:
        self.require_staff()
        if self.is_privacy_officer:
            raise Forbidden("A privacy officer can open only Customers and Requests.")

    def require_request_handler(self) -> None:
        if not self.can_handle_requests:
            raise Forbidden("Only an admin or a privacy officer can do this.")

    def require_exporter(self) -> None:
        if not self.can_export:
            raise Forbidden("Only a reviewer, a privacy officer or an admin can do this.")

    def require_reviewer(self) -> None:
        if not self.can_review:
            raise Forbidden("Only a reviewer or an admin can do this.")

    def require_auditor(self) -> None:
        if not self.can_audit:
            raise Forbidden("Only an admin or an auditor can see this.")

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an admin can do this.")

    def require_scope(self, scope: Scope) -> None:
        if scope not in self.scopes:
            raise Forbidden(f"This key lacks the '{scope}' scope. Ask an admin for a key that has it.")
        if scope is Scope.PRIVACY:
            self.require_whole_owner()

    def require_whole_owner(self) -> None:
        if self.only_filed is not None:
            raise Forbidden(
                "Another id has been merged into this key's owner, and this call would reach it too. An admin "
                "or a privacy officer can let the key reach both, on the customer's Ids tab."
            )

    def may_reach(self, external_id: str) -> bool:
        return self.bound_owner in (None, external_id) or external_id in self.bound_ids

    def may_open(self, external_ids: Sequence[str]) -> bool:
        """Of all the ids of an owner who was just locked: a merge may have come since the key was accepted."""
        return all(map(self.may_reach, external_ids if self.only_filed is None else external_ids[:1]))

    def require_owner(self, external_id: str) -> None:
        if not self.may_reach(external_id):
            raise Forbidden("This key is bound to another owner. Leave 'owner' out, or use another key.")
