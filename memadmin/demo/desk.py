"""The sample data's customers, staff and clock."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from memadmin.access.actors import key_actor, staff_actor, system_actor
from memadmin.access.api_keys import add_key
from memadmin.access.lookups import find_owner
from memadmin.access.staff import add_staff
from memadmin.audit.actions import Action
from memadmin.core.actors import Actor
from memadmin.core.enums import Mode, Role, Scope
from memadmin.core.sources import Source
from memadmin.models import Memory, Owner
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.store.change import owner_transaction
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.write.pipeline import Write, write

DAYS = 60
# A storyline. It yields how many days ago its next step happens, and is resumed at that time.
Scene = Iterator[float]


class Customer(NamedTuple):
    id: str
    name: str
    city: str
    bike: str

    @property
    def email(self) -> str:
        plain = unicodedata.normalize("NFKD", self.name).encode("ascii", "ignore").decode()
        return f"{'.'.join(plain.lower().split())}@example.com"


_PEOPLE = (
    ("Maya Ferreira", "Lisbon", "Wren city bike, size M"),
    ("Tomas Novak", "Brno", "Kestrel gravel bike, 56 cm"),
    ("Aiko Mori", "Düsseldorf", "Finch folding bike"),
    ("Daniel Adeyemi", "Manchester", "Heron cargo bike with two child seats"),
    ("Sofia Rossi", "Bologna", "Wren e-bike, step-through frame"),
    ("Lars Eriksen", "Aarhus", "Heron cargo bike"),
    ("Priya Nair", "Dublin", "Swift road bike, 52 cm"),
    ("Mateo Álvarez", "Valencia", "Kestrel gravel bike, 58 cm"),
    ("Hannah Weber", "Freiburg", "Wren e-bike, size S"),
    ("Omar Haddad", "Lyon", "Finch folding bike"),
    ("Elin Berg", "Malmö", "Wren city bike, size L"),
    ("Piotr Zielinski", "Gdańsk", "Swift road bike, 58 cm"),
    ("Chloé Martin", "Nantes", "Heron cargo bike with a rain tent"),
    ("Samuel Osei", "Rotterdam", "Wren e-bike, size L"),
    ("Ines Duarte", "Coimbra", "Kestrel gravel bike, 50 cm"),
    ("Felix Braun", "Graz", "Swift road bike, 56 cm"),
    ("Noor Bakker", "Utrecht", "Wren city bike, size M"),
    ("Mei Chen", "Antwerp", "Finch folding e-bike"),
    ("Oliver Hughes", "Bristol", "Kestrel gravel bike, 54 cm"),
    ("Katja Virtanen", "Tampere", "Wren city bike with winter tyres"),
    ("Yusuf Demir", "Cologne", "Heron cargo e-bike"),
    ("Lucia Moreno", "Seville", "Swift road bike, 49 cm"),
    ("Andrei Popescu", "Cluj", "Kestrel gravel bike, 56 cm"),
    ("Freya Walsh", "Galway", "Wren e-bike, size M"),
    ("Nikos Pappas", "Thessaloniki", "Finch folding bike"),
    ("Eva Horvat", "Ljubljana", "Wren city bike, size S"),
    ("Marc Dubois", "Geneva", "Swift road bike, 54 cm"),
    ("Amara Diallo", "Brussels", "Heron cargo bike"),
    ("Henrik Dahl", "Bergen", "Kestrel gravel e-bike, 58 cm"),
    ("Zofia Kral", "Bratislava", "Wren city bike, size M"),
)
CUSTOMERS = tuple(Customer(f"cus_{1001 + number}", *person) for number, person in enumerate(_PEOPLE))
# The customer whose e-mail asks for SMS. The demo's sample call and portal link are hers.
FEATURED = CUSTOMERS[0].id


class Desk:
    """Every actor here reads the desk's clock, which the scenes move forward."""

    def __init__(self, today: datetime) -> None:
        self.today = today
        self.now = self.moment(DAYS + 1)
        self.system = self.with_clock(system_actor())
        self.staff = {
            Role.ADMIN: add_staff(self.system, "imani@fernway.example", Role.ADMIN, "Imani Okafor"),
            Role.REVIEWER: add_staff(self.system, "jonas@fernway.example", Role.REVIEWER, "Jonas Lindqvist"),
            Role.AUDITOR: add_staff(self.system, "wei@fernway.example", Role.AUDITOR, "Wei Tan"),
            Role.PRIVACY: add_staff(self.system, "nadia@fernway.example", Role.PRIVACY, "Nadia Rahman"),
        }
        colleague = add_staff(self.system, "carmen@fernway.example", Role.REVIEWER, "Carmen Ruiz")
        self.admin = self.with_clock(staff_actor(self.staff[Role.ADMIN]))
        self.reviewer = self.with_clock(staff_actor(self.staff[Role.REVIEWER]))
        self.officer = self.with_clock(staff_actor(self.staff[Role.PRIVACY]))
        self.colleague = self.with_clock(staff_actor(colleague))
        chat_key, self.key = add_key(self.admin, "support-chat", Scope, mode=Mode.AUTO)
        # The chat assistant's host, with every scope; and a mail reader, which can only make claims.
        self.chat = self.with_clock(key_actor(chat_key))
        self.inbox = self.with_clock(
            key_actor(add_key(self.admin, "inbox-reader", (Scope.READ, Scope.WRITE), mode=Mode.AUTO)[0])
        )

    def moment(self, days_ago: float) -> datetime:
        return self.today - timedelta(days=days_ago)

    def with_clock(self, actor: Actor) -> Actor:
        return replace(actor, now=lambda: self.now)

    def owner(self, owner_id: str) -> Owner:
        found = find_owner(owner_id)
        assert found is not None, f"No scene has written about {owner_id} yet."
        return found

    def write(
        self, actor: Actor, owner_id: str, text: str, source: Source | str = "user", **fields: Any
    ) -> Memory:
        # A scene that chooses its subjects says what replaces what. One that passes `auto` leaves it to the judge.
        fields.setdefault("mode", Mode.REPLACE)
        request = Write(text=text, source=Source(source) if isinstance(source, str) else source, **fields)
        with owner_transaction(actor, owner_id, Action.MEMORY_WRITE, create=True) as change:
            return write(change, request).memory

    def decide(self, actor: Actor, claim: Memory, reason: str = "") -> None:
        """Approve a claim or, with a reason, reject it."""
        claim.refresh_from_db()
        seen = get_claim_impact(claim, self.now).stamp
        if reason:
            reject_claim(actor, claim.pk, seen=seen, reason=reason)
        else:
            approve_claim(actor, claim.pk, seen=seen)
