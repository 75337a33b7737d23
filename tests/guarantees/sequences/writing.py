"""The steps that bring text in: facts, pages, drafts, renames and imports, from every kind of source."""

import io
import json
from datetime import timedelta

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from memadmin.agent import memories, memory_tool, pages
from memadmin.core.errors import Invalid
from memadmin.core.policy import Budget, Policy
from memadmin.core.sources import Source
from memadmin.models import PolicyVersion
from memadmin.pages.edit import ExpectedVersion, edit_page
from memadmin.review.memories import edit as staff
from memadmin.store.write.pipeline import Write
from memadmin.transfer.importer import import_memories
from memadmin.transfer.records import Options
from tests.fixtures.imports import zipped
from tests.fixtures.soundness import marks_in
from tests.guarantees.sequences.watching import OWNERS, Watching, owners, picks

TRUSTED = ("user", "system", "agent_vouched")
SENDERS = ("one@a.example", "two@b.example")
PATHS = tuple(f"/memories/{name}" for name in ("a.md", "b.md", "MEMORY.md", "d/a.md", "d", "e"))
# "keyless" names a trusted type with a key that cannot vouch.
sources = st.sampled_from(("user", "email", "agent_vouched", "agent", "system", "web", "user", "keyless"))
subjects = st.sampled_from(("channel", "employer", "", "CHANNEL", "home town", "home_town"))
paths = st.sampled_from(PATHS)
runs = st.sampled_from(("run-1", "run-2", "run-3"))
senders = st.sampled_from(SENDERS)
modes = st.sampled_from(("auto", "auto", "auto", "add", "replace"))
# The judge is sure that some of these end the others, and unsure of the rest.
wordings = st.sampled_from(
    ("Lives in Leeds", "Now lives in Bath", "No longer lives in Leeds", "Lives in York")
)
ages = st.sampled_from((None, None, None, 0, 3))


class Writing(Watching):
    @initialize(
        budget=st.sampled_from((Budget(4, 25_000), Budget(200, 70), Budget(6, 90, "utf16"), Budget())),
        page_days=st.sampled_from((None, 60)),
    )
    def begin(self, budget, page_days):
        """Small budgets, so that the index is cut. A little history, so that every step has something to act on."""
        values = Policy(budget=budget, page_days=page_days).to_json()
        PolicyVersion.objects.create(number=1, values=values, created_at=self.now)
        for owner in OWNERS:
            self._remember(owner, "user", SENDERS[0], self._fact(owner), subject="channel")
        for source, subject in (("user", "employer"), ("email", "channel")):
            self._remember(OWNERS[0], source, SENDERS[1], self._fact(OWNERS[0]), subject=subject)
        self.put_page(OWNERS[0], "user", SENDERS[0], PATHS[0], "run-0", None)
        self.edit_page(OWNERS[0], "web", SENDERS[1], 0, "run-3", 0)

    def _fact(self, owner):
        return f"Café {self.new_mark(owner)}"

    def _page(self, owner, path):
        link = "- [a](a.md)\n" if path.endswith("MEMORY.md") else ""
        return f"{link}{self.new_mark(owner)}\n\nmiddle\n\nend\n"

    def _send(self, name, owner, source, sender, text, send):
        trusted = source in TRUSTED
        if trusted:
            self.vouched |= marks_in(text)
        actor, kind = (self.agent, "user") if source == "keyless" else (self.host, source)
        return self.attempt(
            name, owner, lambda: send(actor, Source(kind, sender=sender)), untrusted=not trusted
        )

    def _remember(self, owner, source, sender, text, **fields):
        def send(actor, origin):
            return memories.remember(actor, owner, Write(text=text, source=origin, evidence=text, **fields))

        self._send("write", owner, source, sender, text, send)

    def _command(self, owner, source, sender, run, **sent):
        def send(actor, origin):
            reply = memory_tool.run_command(actor, owner=owner, run=run, source=origin, input=sent)
            if reply.is_error:
                raise Invalid(reply.content)

        self._send(f"page {sent['command']}", owner, source, sender, sent.get("insert_text", ""), send)

    def _days_ago(self, days):
        return None if days is None else self.now - timedelta(days=days, hours=1)

    @rule(owner=owners, source=sources, sender=senders, subject=subjects, age=ages, lasts=ages)
    def write_fact(self, owner, source, sender, subject, age, lasts):
        expiry = None if lasts is None else self.now + timedelta(days=lasts, hours=1)
        times = {"observed_at": self._days_ago(age), "expires_at": expiry}
        self._remember(owner, source, sender, self._fact(owner), subject=subject, **times)

    @rule(
        owner=owners,
        told=st.lists(st.tuples(sources, subjects, modes, wordings, ages), min_size=1, max_size=3),
    )
    def write_in_a_mode(self, owner, told):
        for source, subject, mode, wording, age in told:
            fields = {"subject": subject, "mode": mode, "observed_at": self._days_ago(age)}
            self._remember(owner, source, SENDERS[1], wording, **fields)

    @rule(owner=owners, source=sources, which=picks)
    def paraphrase(self, owner, source, which):
        if said := self.pick(owner, which, where=lambda row: row.mode == "auto"):
            self._remember(owner, source, SENDERS[0], f"The customer {said.text}", mode="auto")

    @rule(
        owner=owners,
        source=sources,
        kind=st.sampled_from(("working", "episodic", "procedural")),
        subject=subjects,
    )
    def write_another_kind(self, owner, source, kind, subject):
        self._remember(owner, source, SENDERS[0], self._fact(owner), kind=kind, subject=subject, task="job")

    @rule(owner=owners, source=sources, sender=senders, which=picks, replacing=st.none() | picks)
    def say_again(self, owner, source, sender, which, replacing):
        if said := self.pick(owner, which, where=lambda row: not row.is_page):
            target = (
                None if replacing is None else self.pick(owner, replacing, where=lambda row: not row.is_page)
            )
            fields = {"subject": said.subject, "kind": said.kind, "task": said.task}
            self._remember(owner, source, sender, said.text, supersedes=target and target.pk, **fields)

    @rule(owner=owners, source=sources, sender=senders, subject=subjects, which=picks, age=ages)
    def supersede(self, owner, source, sender, subject, which, age):
        if target := self.pick(owner, which, where=lambda row: not row.is_page):
            fields = {"subject": subject, "supersedes": target.pk, "observed_at": self._days_ago(age)}
            self._remember(owner, source, sender, self._fact(owner), **fields)

    @rule(owner=owners, source=sources, sender=senders, path=paths, run=runs, again=st.none() | picks)
    def put_page(self, owner, source, sender, path, run, again):
        earlier = None if again is None else self.pick(owner, again, where=lambda row: row.is_page)
        path, text = (earlier.path, earlier.text) if earlier else (path, self._page(owner, path))

        def send(actor, origin):
            return pages.put_page(actor, owner=owner, path=path, text=text, source=origin, run=run)

        self._send("page put", owner, source, sender, text, send)

    @rule(
        owner=owners, source=sources, sender=senders, which=picks, run=runs, line=st.sampled_from((0, 3, 5))
    )
    def edit_page(self, owner, source, sender, which, run, line):
        if page := self.pick(owner, which, "active", "claimed", where=lambda row: row.is_page):
            edit = {"path": page.path, "insert_line": line, "insert_text": f"{self.new_mark(owner)}\n"}
            self._command(owner, source, sender, run, command="insert", **edit)

    @rule(
        owner=owners,
        source=sources,
        which=picks,
        folder=st.booleans(),
        to=st.none() | paths | paths,
        run=runs,
    )
    def rename_or_delete_page(self, owner, source, which, folder, to, run):
        if page := self.pick(owner, which, "active", "claimed", where=lambda row: row.is_page):
            path = page.path.rpartition("/")[0] if folder and page.path.count("/") > 2 else page.path
            sent = {"command": "rename", "old_path": path, "new_path": to} if to else {"command": "delete"}
            self._command(owner, source, SENDERS[1], run, **({} if to else {"path": path}), **sent)

    @rule(owner=owners, subject=subjects, which=picks, to=st.none() | paths)
    def staff_correct(self, owner, subject, which, to):
        if row := self.pick(owner, which, "active"):
            text = f"{row.text}{self.new_mark(owner)}\n" if row.is_page else self._fact(owner)
            self.vouched |= marks_in(text)

            def correct():
                if row.is_page:
                    return edit_page(self.admin, ExpectedVersion(row, len(row.text)), to or row.path, text)
                return staff.correct_memory(self.admin, row.pk, staff.MemoryInput(text=text, subject=subject))

            self.attempt("staff correct", owner, correct)

    @rule(
        owner=owners,
        trust=st.booleans(),
        facts=st.lists(st.tuples(subjects, ages, st.none() | picks), min_size=1, max_size=4),
    )
    def import_facts(self, owner, trust, facts):
        lines = []
        for subject, age, again in facts:
            said = None if again is None else self.pick(owner, again, where=lambda row: not row.is_page)
            row = (
                {"text": said.text, "subject": said.subject}
                if said
                else {"text": self._fact(owner), "subject": subject}
            )
            lines.append(row | ({} if age is None else {"observed_at": self._days_ago(age).isoformat()}))
        text = "".join(json.dumps(line) + "\n" for line in lines)
        self._import(owner, trust, text, text.encode())

    @rule(
        owner=owners, trust=st.booleans(), chosen=st.lists(st.sampled_from(PATHS[:4]), min_size=1, max_size=3)
    )
    def import_pages(self, owner, trust, chosen):
        files = {path.removeprefix("/"): self._page(owner, path) for path in chosen}
        self._import(owner, trust, files, zipped(files))

    def _import(self, owner, trust, said, content):
        if trust:
            self.vouched |= marks_in(said)
        options = Options(owner=owner, trust=trust)
        self.attempt(
            "import",
            owner,
            lambda: import_memories(self.admin, lambda: io.BytesIO(content), options),
            untrusted=not trust,
        )
