"""Who may act on an owner's data as a whole."""

from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Scope
from memadmin.core.errors import Forbidden


def require_custodian(actor: Actor) -> None:
    """The owner themselves, the host application, or staff who can export."""
    if actor.is_agent:
        actor.require_scope(Scope.PRIVACY)
    elif actor.kind is not ActorKind.OWNER:
        actor.require_exporter()


def require_owner_eraser(actor: Actor) -> None:
    require_custodian(actor)
    if actor.kind is ActorKind.STAFF:
        actor.require_request_handler()


def require_the_owner(actor: Actor) -> str:
    """Return the host's id of the owner who is acting."""
    if actor.kind is not ActorKind.OWNER or actor.bound_owner is None:
        raise Forbidden("Only the person whom these memories are about can do this.")
    return actor.bound_owner
