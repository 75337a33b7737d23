"""Agents, staff and triage act at random. What each agent is given is checked after every step."""

import json
import random
from contextlib import suppress

import pytest

from memadmin.access.api_keys import set_agent_audience
from memadmin.core.errors import Problem
from memadmin.models import Memory
from memadmin.review.claims.decide import approve_claim
from memadmin.review.memories.edit import MemoryInput, correct_memory, restore_memory
from memadmin.review.undo import undo_operation
from tests.fixtures.audiences import change_readers, put_page
from tests.fixtures.review import stamp
from tests.fixtures.soundness import marks_in
from tests.fixtures.triage import triage_rule, use_rules

STEPS = 45
AUDIENCES = (None, None, None, [], ["sales"], ["sales"], ["sales", "billing"], ["billing"], ["chat"])
SENTENCES = (
    "Lives in Oslo",
    "The customer lives in Oslo",
    "Moved to Bergen",
    "Likes tea",
    "No longer likes tea",
)


def may_read(name, row):
    return row.audience is None or name in row.audience


class History:
    def __init__(self, seed, agents, staff):
        self.random, self.agents, self.staff = random.Random(seed), agents, staff
        self.operations = []

    def pick(self, **filters):
        return self.random.choice([*Memory.objects.filter(**filters).order_by("pk")] or [None])

    def agent_acts(self, name, mark):
        """Every write has a mark of its own, so the mark says which write a text came from."""
        api, choose = self.agents[name], self.random.choice
        source, other = {"type": choose(("user", "user", "agent")), "ref": mark}, self.pick()
        audience = choose(AUDIENCES)
        fields = {"audience": audience, "run": f"run-{self.random.randrange(20)}"}
        match choose(("fact", "fact", "fact", "judged", "judged", "page", "value", "by id", "supersede")):
            case "fact":
                text, mode = choose((f"Said {mark}", "Said the same")), choose(("replace", "replace", "add"))
                reply = api.write(text, source, subject=choose(("floor", "town", None)), mode=mode, **fields)
            case "judged":
                reply = api.write(choose(SENTENCES), source, mode="auto", metadata={"mark": mark}, **fields)
            case "page":
                reply = put_page(api, choose(("a.md", "b.md")), mark, source=source, **fields)
            case "value":
                reply = api.put("/values", owner="ana", key="k", value={"a": mark}, source=source, **fields)
            case "supersede":
                reply = api.write(f"Said {mark}", source, supersedes=other and str(other.pk), **fields)
            case _:
                verb = choose(("confirm", "confirm", "deny", "retract"))
                return api.post(f"/memories/{other and other.pk}/{verb}", owner="ana"), verb != "confirm"
        assert reply.status_code < 500
        if audience and (row := Memory.objects.filter(source_ref=mark).first()):
            assert row.audience == sorted(audience)
        return reply, False

    def staff_act(self):
        staff, choose = self.staff, self.random.choice
        with suppress(Problem):
            match choose(("approve", "approve", "readers", "readers", "correct", "restore", "undo")):
                case "approve" if claim := self.pick(status="claimed"):
                    self.operations.append(approve_claim(staff, claim.pk, seen=stamp(claim)).operation)
                case "readers" if row := self.pick():
                    self.operations.append(change_readers(staff, row, choose(AUDIENCES)))
                case "correct" if row := self.pick(status="active", path=""):
                    corrected = correct_memory(staff, row.pk, MemoryInput(text=f"{row.text} indeed"))
                    assert corrected.written.memory.audience == row.audience
                    self.operations.append(corrected.operation)
                case "restore" if row := self.pick(status="retracted"):
                    self.operations.append(restore_memory(staff, row.pk).operation)
                case "undo" if any(self.operations):
                    undo_operation(staff, [choose([*filter(None, self.operations)])])


def assert_nothing_hidden(name, text, sent=""):
    rows = list(Memory.objects.all())
    readable = marks_in([(r.text, r.source_ref, r.metadata) for r in rows if may_read(name, r)]) | marks_in(
        sent
    )
    hidden = [row for row in rows if not may_read(name, row) and row.source_ref != sent]
    assert not marks_in([(r.text, r.source_ref, r.metadata) for r in hidden]) & marks_in(text) - readable
    assert [row.pk for row in hidden if str(row.pk) in text] == []


@pytest.mark.parametrize("seed", range(6))
def test_no_agent_is_given_or_ends_what_is_not_for_it(seed, sales, billing, chat, admin, stays_sound):
    agents = {"sales": sales, "billing": billing, "chat": chat}
    if seed % 2:
        use_rules(triage_rule(subjects=("floor", "town")), triage_rule(id="rest"))
        set_agent_audience(admin, billing.key.agent, ["billing", "sales"])
    history = History(seed, agents, admin)
    for step in range(STEPS):
        name, mark = history.random.choice([*agents]), f"zq1x{step}z"
        if history.random.random() < 0.25:
            history.staff_act()
        else:
            before = list(Memory.objects.live())
            reply, withdraws = history.agent_acts(name, mark)
            assert_nothing_hidden(name, reply.text, mark)
            after = Memory.objects.in_bulk()
            for old in before:
                new = after[old.pk]
                assert may_read(name, old) or (new.status, new.repeats) == (old.status, old.repeats)
                if (old.status, new.status) == ("active", "superseded") and not withdraws:
                    successor = Memory.objects.get(chain=new.chain, status="active")
                    assert all(may_read(each, successor) for each in agents if may_read(each, old))
        given = (
            agents[name].get("/memories", owner="ana", status="all", limit=200),
            agents[name].get("/context", owner="ana"),
            agents[name].post("/recall", owner="ana", query="said oslo bergen tea", limit=200),
        )
        assert_nothing_hidden(name, " ".join(reply.text for reply in given))
    for name, api in agents.items():
        exported = json.loads(b"".join(api.get("/export", owner="ana")))
        assert {row["id"] for row in exported["memories"]} == {
            str(row.pk) for row in Memory.objects.all() if may_read(name, row)
        }
        assert_nothing_hidden(name, json.dumps(exported))
