"""An admin registers, changes and removes the systems that hold copies."""

import base64
import secrets
from collections.abc import Sequence
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.crypto import salted_hmac

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.models import Origin, System, SystemKind, WebhookDelivery
from memadmin.privacy.ledger.file import lock_position
from memadmin.privacy.systems.notices import can_be_sent, registered, runs_of_folder, send_now
from memadmin.store import fingerprints

NAME_CHARS, URL_CHARS, INSTRUCTIONS_CHARS, FOLDER_CHARS = 80, 500, 2_000, 64
DEFAULT_DAYS, MOST_DAYS = 7, 30


def list_systems(actor: Actor) -> QuerySet[System]:
    actor.require_admin()
    unanswered = Q(notices__acknowledged_at=None)
    return registered().annotate(waiting=Count("notices", filter=unanswered))


def imported_stores() -> list[str]:
    return list(Origin.objects.exclude(foreign_id="").values_list("store", flat=True).distinct())


def get_system(actor: Actor, system_id: UUID) -> System:
    actor.require_admin()
    if (system := registered().filter(pk=system_id).first()) is None:
        raise NotFound("There is no such system. It may have been removed.")
    return system


@transaction.atomic
def add_system(
    actor: Actor,
    kind: SystemKind,
    name: str,
    *,
    days: int = DEFAULT_DAYS,
    stores: Sequence[str] = (),
    url: str = "",
    instructions: str = "",
    folder: str = "",
) -> System:
    """It is told of erasures from now on."""
    actor.require_admin()
    lock_position()  # As every erasure does, so that none sees half of a change.
    system = System(kind=SystemKind(kind), secret_salt=secrets.token_hex(16))
    if system.kind == SystemKind.FOLDER:
        system.folder, system.owner_print = folder, _owner_print_of(folder)
    _save(system, name, days, stores, url, instructions)
    record(actor, Action.SYSTEM_ADD, target=system, kind=system.kind)
    return system


@transaction.atomic
def change_system(
    actor: Actor,
    system_id: UUID,
    name: str,
    *,
    days: int,
    stores: Sequence[str] = (),
    url: str = "",
    instructions: str = "",
) -> System:
    lock_position()
    system = get_system(actor, system_id)
    moved = url != system.url
    _save(system, name, days, stores, url, instructions)
    if moved:
        # Also what the old address accepted: a wrong one may answer 2xx to anything.
        for notice in filter(can_be_sent, system.notices.filter(acknowledged_at=None)):
            send_now(notice, actor.now())
    record(actor, Action.SYSTEM_CHANGE, target=system, new_address=moved)
    return system


@transaction.atomic
def renew_secret(actor: Actor, system_id: UUID) -> System:
    system = get_system(actor, system_id)
    if system.kind != SystemKind.WEBHOOK:
        raise Conflict("Only a webhook has a secret.")
    system.secret_salt = secrets.token_hex(16)
    system.save(update_fields=["secret_salt"])
    record(actor, Action.SYSTEM_NEW_SECRET, target=system)
    return system


@transaction.atomic
def remove_system(actor: Actor, system_id: UUID) -> System:
    """Nothing more is sent to it. What it has not acknowledged goes on waiting, for a person to confirm."""
    lock_position()
    system = get_system(actor, system_id)
    system.removed_at, system.url, system.secret_salt, system.owner_print = actor.now(), "", "", ""
    system.save()
    WebhookDelivery.objects.filter(notice__system=system).delete()
    record(actor, Action.SYSTEM_REMOVE, target=system)
    return system


def signing_key(system: System) -> bytes:
    seed = f"{system.pk.hex}:{system.secret_salt}"
    return salted_hmac("system-secret", seed, settings.FINGERPRINT_KEY, algorithm="sha256").digest()


def secret_of(system: System) -> str:
    """The key as Standard Webhooks writes it."""
    return f"whsec_{base64.b64encode(signing_key(system)).decode()}"


def _save(system: System, name: str, days: int, stores: Sequence[str], url: str, instructions: str) -> None:
    limits.check_text("name", name, NAME_CHARS, required=True)
    limits.check_text("instructions", instructions, INSTRUCTIONS_CHARS)
    if not 1 <= days <= MOST_DAYS:
        raise Invalid(f"Give it from 1 to {MOST_DAYS} days.")
    if registered().filter(name__iexact=name.strip()).exclude(pk=system.pk).exists():
        raise Conflict("Another system has this name.")
    if system.kind == SystemKind.WEBHOOK:
        system.url = _clean_url(url)
    system.name, system.days, system.instructions = name.strip(), days, instructions.strip()
    system.stores = sorted(set(stores))
    system.save()


def _clean_url(url: str) -> str:
    import httpx

    limits.check_text("url", url, URL_CHARS)
    try:
        parsed = httpx.URL(url)
        parsed.raw_host.decode().encode("idna")  # As opening a socket does, which refuses an empty label.
        is_valid = parsed.scheme in ("http", "https") and bool(parsed.host) and 0 < (parsed.port or 1) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        is_valid = False
    if not is_valid or any(char.isspace() for char in url):
        raise Invalid("Give an address such as https://app.example.com/hooks/erase.")
    return url


def _owner_print_of(folder: str) -> str:
    limits.check_text("folder", folder, FOLDER_CHARS, required=True)
    if registered().filter(folder=folder).exists():
        raise Conflict("This folder is registered already.")
    owner = runs_of_folder(folder).order_by("-pk").values_list("owner__external_id", flat=True).first()
    if owner is None:
        raise Invalid("No folder with this id has sent or fetched a file. Sync it first, and check the id.")
    return fingerprints.of_owner(owner)
