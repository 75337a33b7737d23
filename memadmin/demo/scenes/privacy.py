"""People ask to be erased: one has been, one is coming due, one is held. Others dispute a fact, or want a copy."""

from memadmin.access.actors import owner_actor
from memadmin.agent.recall import load_context
from memadmin.core.sources import Source
from memadmin.demo.desk import CUSTOMERS, Customer, Desk, Scene
from memadmin.models import HoldReason, RequestKind, SystemKind
from memadmin.privacy import requests
from memadmin.privacy.erasure.erase import execute_request
from memadmin.privacy.merging.merge import merge_owners
from memadmin.privacy.owner_details import set_details
from memadmin.privacy.portal.actions import dispute_memory
from memadmin.privacy.portal.branding import set_branding
from memadmin.privacy.systems.acknowledgements import confirm
from memadmin.privacy.systems.registry import add_system, remove_system

# Customers of their own, so that no other scene writes about someone who is hidden or gone.
_GONE = Customer("cus_0961", "Greta Lindholm", "Uppsala", "Wren city bike, size S")
_DUE = Customer("cus_0974", "Bruno Teixeira", "Braga", "Swift road bike, 54 cm")
_COPIED = Customer("cus_0979", "Anton Keller", "Basel", "Finch folding bike")
_TWICE = Customer("cus_0983", "Mirela Dobre", "Cluj", "Plover gravel bike, 52 cm")
_HELD = Customer("cus_0988", "Ilse Vermeer", "Leiden", "Heron cargo e-bike")


def scenes(desk: Desk) -> list[Scene]:
    return [
        _erased(desk),
        _wants_a_copy(desk),
        _copied_elsewhere(desk),
        _coming_due(desk),
        _held(desk),
        _several_ids(desk),
        _disputed(desk),
    ]


def _meet(desk: Desk, customer: Customer) -> None:
    run = f"chat-{customer.id[-4:]}"
    set_details(desk.chat, customer.id, name=customer.name, email=customer.email)
    desk.write(desk.chat, customer.id, f"Lives in {customer.city}", subject="home", run=run)
    desk.write(desk.chat, customer.id, f"Rides a {customer.bike}", subject="bike", run=run)
    desk.write(
        desk.chat, customer.id, "Likes a reminder the day before a delivery", subject="reminders", run=run
    )
    load_context(desk.chat, customer.id, run=run)


def _several_ids(desk: Desk) -> Scene:
    """She browsed before she signed in, and the helpdesk has a third id for her."""
    yield 9
    _meet(desk, _TWICE)
    desk.write(desk.chat, "visitor_81f2", "Is looking for a child seat", subject="interests", run="chat-81f2")
    merge_owners(desk.chat, "visitor_81f2", _TWICE.id)
    yield 4
    set_details(desk.chat, "zd_4411", name="M. Dobre", email=_TWICE.email)
    desk.write(desk.chat, "zd_4411", "Lives in Sibiu", subject="home", run="ticket-4411")
    desk.write(desk.chat, "zd_4411", f"Rides a {_TWICE.bike}", subject="bike", run="ticket-4411")


def _erased(desk: Desk) -> Scene:
    yield 59
    set_branding(
        desk.admin, name="Fernway Cycles", colour="#0f766e", support_url="mailto:help@fernway.example"
    )
    _meet(desk, _GONE)
    yield 21
    logged = requests.log_request(desk.reviewer, _GONE.id, note="By letter, signed.")
    yield 19.2
    execute_request(desk.admin, logged.pk)


def _wants_a_copy(desk: Desk) -> Scene:
    yield 6
    note = "Asked by e-mail for everything that we hold about him."
    requests.log_request(desk.officer, CUSTOMERS[22].id, kind=RequestKind.ACCESS, note=note)


def _copied_elsewhere(desk: Desk) -> Scene:
    yield 40
    _meet(desk, _COPIED)
    yield 3.5
    steps = {
        "Help desk": "Search for the customer's id, and choose Forget user.",
        "Workshop bookings": "Ask the workshop to delete the customer's bookings and notes.",
    }
    systems = [add_system(desk.admin, SystemKind.TASK, name, instructions=how) for name, how in steps.items()]
    logged = requests.log_request(desk.officer, _COPIED.id, note="In the shop, with his ID card.")
    receipt = execute_request(desk.officer, logged.pk)
    # Removed again, so that the erasures that a visitor tries do not wait for them.
    for system in systems:
        remove_system(desk.admin, system.pk)
    yield 3.1
    confirm(desk.officer, receipt.notices.get(system=systems[0]).pk)


def _coming_due(desk: Desk) -> Scene:
    yield 52
    _meet(desk, _DUE)
    yield 26
    note = "Rang to close his account, and gave the last order number and his postcode."
    requests.log_request(desk.reviewer, _DUE.id, note=note, stop_remembering=True)


def _held(desk: Desk) -> Scene:
    yield 48
    _meet(desk, _HELD)
    yield 11
    logged = requests.log_request(desk.colleague, _HELD.id, note="Wrote from the address on her account.")
    yield 10.1
    note = "Her warranty claim for the cracked frame is open. Erase once it is settled."
    requests.hold_request(desk.admin, logged.pk, HoldReason.LEGAL_CLAIM, note)


def _disputed(desk: Desk) -> Scene:
    customer = CUSTOMERS[19]
    yield 33
    workshop = Source("system", ref="workshop-bookings")
    fact = desk.write(
        desk.chat, customer.id, "Missed two workshop appointments", workshop, subject="no-shows"
    )
    yield 1.3
    herself = desk.with_clock(owner_actor(desk.owner(customer.id)))
    dispute_memory(herself, fact.pk, "I cancelled both by phone, a week ahead.")
