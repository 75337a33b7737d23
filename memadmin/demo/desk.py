"""The cast of the sample data, and its clock."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from memadmin.access.actors import key_actor, staff_actor, system_actor
from memadmin.access.keys import add_key
from memadmin.access.owners import find_owner
from memadmin.access.staff import add_staff
from memadmin.core.actors import Actor
from memadmin.core.sources import Source
from memadmin.core.vocabulary import Role, Scope
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.review import claims
from memadmin.review.stakes import stakes_of
from memadmin.store.change import changing
from memadmin.store.writing import Write, write

DAYS = 60
# A storyline. It yields how many days ago its next step happens, and is resumed at that time.
Scene = Iterator[float]


class Desk:
    """Every actor here reads the desk's clock, which the scenes move forward."""

    def __init__(self, today: datetime) -> None:
        self.today = today
        self.now = self.moment(DAYS + 1)
        self.system = self.on_the_clock(system_actor())
        self.staff = {
            Role.ADMIN: add_staff(self.system, "imani@fernway.example", Role.ADMIN, "Imani Okafor"),
            Role.REVIEWER: add_staff(self.system, "jonas@fernway.example", Role.REVIEWER, "Jonas Lindqvist"),
            Role.AUDITOR: add_staff(self.system, "wei@fernway.example", Role.AUDITOR, "Wei Tan"),
        }
        colleague = add_staff(self.system, "carmen@fernway.example", Role.REVIEWER, "Carmen Ruiz")
        self.admin = self.on_the_clock(staff_actor(self.staff[Role.ADMIN]))
        self.reviewer = self.on_the_clock(staff_actor(self.staff[Role.REVIEWER]))
        self.colleague = self.on_the_clock(staff_actor(colleague))
        chat_key, self.key = add_key(self.admin, "support-chat", Scope)
        # The chat assistant's host, with every scope; and a mail reader, which can only make claims.
        self.chat = self.on_the_clock(key_actor(chat_key))
        self.inbox = self.on_the_clock(
            key_actor(add_key(self.admin, "inbox-reader", (Scope.READ, Scope.WRITE))[0])
        )

    def moment(self, days_ago: float) -> datetime:
        return self.today - timedelta(days=days_ago)

    def on_the_clock(self, actor: Actor) -> Actor:
        return replace(actor, now=lambda: self.now)

    def owner(self, owner_id: str) -> Owner:
        found = find_owner(owner_id)
        assert found is not None, f"No scene has written about {owner_id} yet."
        return found

    def write(
        self, actor: Actor, owner_id: str, text: str, source: Source | str = "user", **fields: Any
    ) -> Memory:
        request = Write(text=text, source=Source(source) if isinstance(source, str) else source, **fields)
        with changing(actor, owner_id, "memory.write", create=True) as change:
            return write(change, request).memory

    def decide(self, actor: Actor, claim: Memory, objection: str = "") -> None:
        """Approve a claim or, with an objection, reject it."""
        claim.refresh_from_db()
        seen = stakes_of(claim, self.now).stamp
        if objection:
            claims.reject(actor, claim.pk, seen=seen, reason=objection)
        else:
            claims.approve(actor, claim.pk, seen=seen)
