"""An owner's name and e-mail address, as the host application gives them."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from memadmin.access.lookups import lock_or_create_owner, owner_id_for
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Erased, Invalid
from memadmin.database.lines import write_transaction
from memadmin.models import Owner, PortalLink
from memadmin.store import fingerprints
from memadmin.store.change import owner_transaction
from memadmin.store.fingerprints import Reason
from memadmin.store.write import ahead
from memadmin.store.write.guards import refuse_if_paused

EMAIL_CHARS = 320


def ensure_owner(actor: Actor, external_id: str) -> Owner:
    """Lock the owner, creating them if needed. Call it in a transaction, which the refusal must roll back."""
    owner = lock_or_create_owner(external_id, actor.now())
    refuse_if_stopped(owner.external_ids)
    return owner


def refuse_if_stopped(external_ids: list[str]) -> None:
    found = fingerprints.look_up([*map(fingerprints.of_owner, external_ids)]).values()
    if any(fingerprint.reason == Reason.STOPPED for fingerprint in found):
        raise Erased(
            "This owner was erased and asked not to be remembered. "
            "If they have changed their mind, send 'remember: true' to PUT /owners."
        )


@ahead.outside_lock
def set_details(
    actor: Actor,
    external_id: str | None,
    *,
    name: str | None = None,
    email: str | None = None,
    remember: bool = False,
) -> Owner:
    """None leaves a value as it is, and an empty string clears it. `remember` lifts "stop remembering me"."""
    _require_scopes(actor, private=email is not None or remember)
    external_id = owner_id_for(actor, external_id)
    limits.check_text("name", name or "", limits.NAME_CHARS)
    address = None if email is None else clean_address(email)
    with write_transaction(external_id):
        if remember:
            _remember_again(actor, external_id)
        with owner_transaction(actor, ensure_owner(actor, external_id), Action.OWNER_UPDATE) as change:
            owner = change.owner
            if Scope.PRIVACY not in actor.scopes:
                refuse_if_paused(change)
            if name is not None:
                owner.name = ahead.redact(" ".join(name.split()), change.policy.redact).text
                limits.check_text("name", owner.name, limits.NAME_CHARS)
            if address is not None and address != owner.email:
                owner.email = address
                PortalLink.objects.filter(owner=owner, emailed=True).delete()
            if owner.linked_ids:
                given = {"name": name, "email": email}
                _keep_for_split(
                    owner, {each: getattr(owner, each) for each in given if given[each] is not None}
                )
            owner.save(update_fields=["name", "email", "search_text", "own_details"])
            change.note(owner, name=name is not None, email=email is not None)
    return owner


def _keep_for_split(owner: Owner, details: dict[str, str]) -> None:
    """An address must leave with the id that it was given for: it opens the portal."""
    if owner.reached_by:
        Owner.with_merged.filter(pk=owner.reached_by).update(**details)
    else:
        owner.own_details |= details


def clean_address(email: str) -> str:
    limits.check_text("email", email, EMAIL_CHARS)
    address = email.strip().lower()
    try:
        if address:
            validate_email(address)
    except ValidationError:
        raise Invalid(
            "'email' is not an e-mail address. Give one address, such as ana@example.com."
        ) from None
    return address


def _require_scopes(actor: Actor, *, private: bool) -> None:
    """The address decides who can enter the portal, so only the host application may set it."""
    if not actor.is_agent:
        actor.require_admin()
        return
    actor.require_scope(Scope.WRITE)
    if private:
        actor.require_scope(Scope.PRIVACY)


def _remember_again(actor: Actor, external_id: str) -> None:
    owner = lock_or_create_owner(external_id, actor.now())
    for fingerprint in fingerprints.look_up([*map(fingerprints.of_owner, owner.external_ids)]).values():
        if fingerprint.reason == Reason.STOPPED:
            # What was observed while they did not want to be remembered stays out.
            fingerprints.save_fingerprints([fingerprint.digest], Reason.ERASED, actor.now())
            record(actor, Action.OWNER_REMEMBER_AGAIN, owner=owner, target=owner)
