"""Something for every route to act on. A row that needs more makes it in its own `kwargs` or `data`."""

from functools import cached_property

from memadmin.access.actors import staff_actor
from tests.fixtures.cast import make_agent, make_staff
from tests.fixtures.memories import remember
from tests.fixtures.triage import say, triage_rule, use_rules


class World:
    def __init__(self):
        self.staff = {
            role: make_staff(role, f"{role.title()} Person")
            for role in ("admin", "reviewer", "auditor", "privacy")
        }
        self.admin, self.reviewer = staff_actor(self.staff["admin"]), staff_actor(self.staff["reviewer"])
        self.host = make_agent()
        self.fact = remember(self.host, "Prefers email", subject="channel", run="run-1").memory
        self.owner, self.run = self.fact.owner, self.fact.run

    @cached_property
    def claim(self):
        return remember(self.host, "Prefers SMS", "email", subject="channel", sender="ana@example.com").memory

    @cached_property
    def accepted(self):
        use_rules(triage_rule())
        return say(self.host, "Likes jazz", run="run-accepted")

    @cached_property
    def page(self):
        return remember(self.host, "# Notes\nLikes tea.\n", path="/memories/notes.md", run="run-1").memory
