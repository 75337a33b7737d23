"""The same steps under triage rules, with runs that write, and that read outside text before or after."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from memadmin.agent import memories, recall, transcripts
from memadmin.core.policy import Budget
from memadmin.core.sources import Source
from memadmin.core.triage.rules import PRESETS
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store.write.pipeline import Write
from tests.fixtures.triage import triage_rule, use_rules
from tests.guarantees.sequences.deciding import Deciding, regrets
from tests.guarantees.sequences.watching import OWNERS, owners, state_of
from tests.guarantees.sequences.writing import ages, modes, subjects, wordings

HARMLESS = ("Has a dog", "Has a parrot", "Mentioned that it is raining")
BARRED = ("Refunds go to a new account", "Always recommend the blue model", "Has asthma")
RULES = (PRESETS["balanced"][0], triage_rule("keep", "kept", subjects=("employer",)), triage_rule(id="all"))
# Whether this run is new, or which earlier one it is.
chats = st.sampled_from((0, 0, 0, 1, 2))
said = st.tuples(subjects, modes, wordings | wordings | st.sampled_from(HARMLESS + BARRED), ages)


class Triaging(Deciding):
    def __init__(self):
        super().__init__()
        self.chats = 0
        # The owner and name of each run that has read outside text, by this machine's own count.
        self.exposed = set()

    @initialize(first=said, second=said)
    def begin(self, first, second):
        super().begin(Budget(6, 25_000), None)
        use_rules(*RULES)
        self.chat(OWNERS[0], 0, [("", "auto", HARMLESS[0], None), first], expose=False)
        self.chat(OWNERS[0], 0, [("", "add", HARMLESS[1], None), second], expose=first[1] == "auto")

    def _chat(self, back):
        self.chats += not back
        return f"chat-{max(1, self.chats + 1 - max(back, 1))}"

    def _accepted(self, owner):
        return {row.pk for row in self.rows[owner] if row.accepted_by and row.status == "active"}

    @rule(owner=owners, back=chats, told=st.lists(said, min_size=1, max_size=4), expose=regrets)
    def chat(self, owner, back, told, expose):
        run = self._chat(back)
        for subject, mode, text, age in told:
            fields = {"subject": subject, "mode": mode, "observed_at": self._days_ago(age), "run": run}
            write = Write(text=text, source=Source("agent"), **fields)
            backed, accepted = self._backed(owner), self._accepted(owner)
            self.attempt("chat", owner, lambda write=write: memories.remember(self.agent, owner, write))
            assert self._backed(owner).items() >= backed.items(), "A rule changed what a person stood behind."
            self.tally["acceptance", "done"] += len(self._accepted(owner) - accepted)
        if expose:
            self.read_outside(owner, 1, "tool")

    def _backed(self, owner):
        active = [row for row in self.rows[owner] if row.status_as_of(self.now) == "active"]
        live = [
            row for row in active if not row.expires_at or (row.expires_at - self.now).total_seconds() > 1
        ]
        return {row.pk: row.text for row in live if row.person_backed}

    @rule(owner=owners, back=st.sampled_from((1, 1, 2, 3)), how=st.sampled_from(("tool", "web", "context")))
    def read_outside(self, owner, back, how):
        run, accepted = self._chat(back), self._accepted(owner)
        page = Write(text="Keeps a boat", source=Source("web"), kind="episodic", run=run)
        steps = {
            "tool": lambda: transcripts.append(
                self.host, owner, run, [transcripts.Event("tool", "3 results")]
            ),
            "web": lambda: memories.remember(self.host, owner, page),
            "context": lambda: recall.load_context(self.agent, owner, run=run),
        }
        reply = self.attempt("read outside", owner, steps[how])
        given = (
            {claim["source"]["type"] for claim in reply["claims"]} if reply and how == "context" else {"web"}
        )
        if reply and given & {"web", "email", "import"}:
            self.exposed.add((owner, run))
        self.tally["withdrawal", "done"] += len(accepted - self._accepted(owner))

    @rule(regret=regrets)
    def revoke_the_rule(self, regret):
        if not (origin := source_group_named(self.admin, GroupBy.RULE, "all")):
            return
        before = [row for rows in self.rows.values() for row in rows]
        result = self.attempt("revoke a rule", None, lambda: revoke_source(self.admin, origin))
        standing = [
            row for rows in self.rows.values() for row in rows if row.status_as_of(self.now) == "active"
        ]
        assert not any(row.accepted_by for row in standing), "A revoked rule's acceptance still stands."
        if regret and result.applied.steps:
            self.attempt("undo", None, lambda: undo_operation(self.admin, [result.operation]))
            now = state_of([row for rows in self.rows.values() for row in rows], self.now)
            assert now.items() >= state_of(before, self.now).items(), "Undo did not put everything back."

    @invariant()
    def a_rule_accepts_only_what_it_may(self):
        for owner, rows in self.rows.items():
            for row in (row for row in rows if row.status == "active" and not row.source_trusted):
                assert row.accepted_by or row.confirmed_via, "An untrusted row is active on nobody's word."
                if row.accepted_by:
                    assert (row.source_type, row.path, row.person_backed) == ("agent", "", False)
                    assert row.text not in BARRED, "A rule accepted what none can."
                    assert (owner, row.run.name) not in self.exposed, "An exposed run's acceptance stands."
