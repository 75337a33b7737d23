"""Through any history of merges and splits, a person holds what their ids said, and nothing else.

Each text carries a mark of the id that said it. The test keeps its own account of which ids are one person.
"""

import random
from contextlib import suppress
from itertools import count

import pytest
from django.core.management import call_command

from memadmin.access.actors import system_actor
from memadmin.access.lookups import find_owner
from memadmin.access.policy import current_policy
from memadmin.core.errors import Problem
from memadmin.models import Memory, Owner
from memadmin.privacy import inventory
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.privacy.export import export_owner
from memadmin.privacy.merging import tables
from memadmin.review import questions
from memadmin.store import lifecycle
from memadmin.store.conflicts.resolve import question_of
from tests.fixtures import soundness
from tests.fixtures.memories import remember, take_step
from tests.fixtures.merging import active, merge, pages, split
from tests.fixtures.privacy import columns_holding, plant_owner
from tests.fixtures.soundness import assert_marks_are_gone, marks_in

SYSTEM = system_actor()
IDS = "0123"
PAGE = "/memories/notes.md"


class History:
    def __init__(self, seed, api, host, reviewer):
        self.random, self.api, self.host, self.reviewer = random.Random(seed), api, host, reviewer
        self.numbers, self.said = count(), {name: set() for name in IDS}
        # Each merged id, and the id that it was merged with.
        self.merged_with = {}

    def main_id(self, name):
        return self.main_id(self.merged_with[name]) if name in self.merged_with else name

    def ids_of(self, name):
        return {each for each in IDS if self.main_id(each) == self.main_id(name)}

    def mark(self, name):
        self.said[name].add(mark := f"zq{name}x{next(self.numbers)}z")
        return mark

    def step(self, *more):
        steps = [self.write] * 6 + [
            self.edit_page,
            self.talk,
            self.decide,
            self.answer,
            self.merge,
            self.merge,
            self.split,
        ]
        name = self.random.choice(IDS)
        with suppress(Problem):
            self.random.choice([*steps, *more])(name)

    def write(self, name):
        pick, mark = self.random.choice, self.mark(name)
        fields = pick(
            [
                {"subject": pick(["pet", "town"])},
                {"subject": "pet", "mode": "add"},
                {"key": "profile"},
                {"kind": "episodic"},
                {"kind": "working", "task": "t", "subject": "step"},
                {"path": pick(["/memories/a", "/memories/a/b.md"])},
            ]
        )
        # Anybody may say the first, and then only its source shows who did.
        text = pick(["Has a cat", f"Said {mark}", f"Said {mark}"])
        remember(
            self.host,
            text,
            pick(["user", "user", "email"]),
            owner=name,
            ref=mark,
            run=pick(["r1", "r2", None]),
            **fields,
        )

    def edit_page(self, name):
        lines = [*pages(name).get(PAGE, "").splitlines(), f"- {self.mark(name)}"]
        remember(self.host, "\n".join(lines), owner=name, path=PAGE)

    def talk(self, name):
        said = [{"role": "user", "content": f"I say {self.mark(name)}"}]
        self.api.post("/conversations", owner=name, run="r1", messages=said)
        given = self.api.get("/context", owner=name, run="r1", task="t").json()
        assert marks_in(given) <= self.marks_of(name), "An agent was given another person's memory."
        self.api.post("/feedback", owner=name, run="r1", outcome="bad", comment=self.mark(name))

    def some(self, rows):
        return self.random.choice([*rows.order_by("pk")] or [None])

    def decide(self, name):
        if claim := self.some(Memory.objects.filter(owner=find_owner(name), status="claimed", path="")):
            take_step(self.reviewer, self.random.choice([lifecycle.activate, lifecycle.reject]), claim)

    def answer(self, name):
        if older := self.some(questions.marked_facts(self.reviewer).filter(owner=find_owner(name))):
            answer, plan = self.random.choice([*question_of(older, current_policy()).plans.items()])
            questions.answer(self.reviewer, older.pk, answer, plan.stamp)

    def merge(self, name):
        into, before = self.random.choice(IDS.replace(name, "")), self.live_texts()
        if merge(name, into).plan:
            self.merged_with[self.main_id(name)] = into
        assert self.live_texts() == before, "A merge lost a memory."

    def live_texts(self):
        return set(Memory.objects.live().values_list("text", flat=True))

    def split(self, _name):
        if self.merged_with:
            split(name := self.random.choice(sorted(self.merged_with)))
            del self.merged_with[name]

    def erase(self, name):
        ids, marks = self.ids_of(name), self.marks_of(name)
        erase_owner(SYSTEM, name)
        self.merged_with = {each: into for each, into in self.merged_with.items() if each not in ids}
        assert_marks_are_gone(marks)
        assert not Owner.with_merged.filter(external_id__in=ids).exists()
        return marks

    def marks_of(self, name):
        return set().union(*(self.said[each] for each in self.ids_of(name)))

    def check(self):
        people = list(Owner.objects.all())
        for owner in people:
            assert set(owner.external_ids) == self.ids_of(owner.external_id)
            for table in inventory.ABOUT_AN_OWNER:
                held = marks_in(list(table.rows_of(owner).values_list(*table.personal_fields or ["pk"])))
                assert held <= self.marks_of(owner.external_id), f"{table.name} holds another person's text."
        assert_whole(people)


def kept_words(name):
    exported = export_owner(SYSTEM, name)
    return marks_in([row["text"] for row in (*exported["memories"], *exported["transcript_events"])])


def assert_whole(people):
    for owner in people:
        rows = list(Memory.objects.filter(owner=owner).order_by("id"))
        soundness.assert_one_active(rows)
        soundness.assert_links_stay_within(rows)
        soundness.assert_counts_are_true(owner, rows)
        soundness.assert_load_is_true(owner, rows)
        soundness.assert_searchable(owner, rows)
        assert not Memory.objects.filter(chain__in={row.chain for row in rows}).exclude(owner=owner).exists()
    person = {pk: owner.pk for owner in people for pk in owner.pks}
    for model in tables.owner_models():
        for link in tables.links_of(model):
            pairs = model.objects.values_list("owner", f"{link.name}__owner")
            assert all(person[one] == person[other] for one, other in pairs if one and other), link


@pytest.mark.parametrize("seed", range(4))
def test_nothing_leaks_and_an_erasure_leaves_nothing(seed, api, host, reviewer):
    history = History(seed, api, host, reviewer)
    for number in range(80):
        history.step(*[history.erase] * (number % 10 == 9))
        if number % 5 == 4:
            history.check()
    while history.merged_with:
        history.split(None)
        history.check()


@pytest.mark.parametrize("seed", range(4))
def test_after_a_split_each_believes_what_it_would_have_if_never_merged(seed, host):
    chance, names, merged = random.Random(seed), ["a", "b", "c"], []
    for number in range(45):
        name, text = chance.choice(names), chance.choice(["Has a cat", "Has a dog", f"Fact {number}"])
        fields = chance.choice(
            [{"subject": "pet"}, {"subject": "town"}, {"key": "k"}, {"subject": "car", "mode": "add"}]
        )
        for owner in (name, f"never-{name}"):
            remember(host, text, owner=owner, **fields)
        if number in (15, 25):
            merged.append(names[len(merged)])
            merge(merged[-1], names[len(merged)])
    for name in chance.sample(merged, 2):
        split(name)
    assert {name: active(name) for name in names} == {name: active(f"never-{name}") for name in names}


def test_a_merge_and_a_split_give_back_every_row_of_every_table(db):
    names = [plant_owner(marker) for marker in ("zqxoneqz", "zqxtwoqz")]

    def held(name):
        exported = export_owner(SYSTEM, name)
        # The history gains the steps of the merge and of the split.
        for row in exported["memories"]:
            del row["status_at"]
        return {category: rows for category, rows in exported.items() if category != "transitions"}

    before = [held(name) for name in names]
    merge(*names)
    for table in inventory.ABOUT_AN_OWNER:
        if (
            tables.way_of(table.model) in (tables.Way.FILED, tables.Way.FOLLOWS)
            and table.name != "PlaybookVersion"
        ):
            assert not table.model.objects.filter(owner__external_id=names[0]).exists(), table.name
    assert_whole(Owner.objects.all())
    split(names[0])
    assert [held(name) for name in names] == before


@pytest.mark.parametrize("by", [0, 1])
def test_an_erasure_by_either_id_takes_every_row_of_both(db, by):
    markers = ("zqxoneqz", "zqxtwoqz")
    names = [plant_owner(marker) for marker in markers]
    merge(*names)
    erase_owner(SYSTEM, names[by])
    # SQLite's word index is rewritten after the erasure.
    assert [each for marker in markers for each in columns_holding(marker) if "_fts_" not in each] == []


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("seed", range(2))
def test_a_restore_erases_again_whom_the_erasure_took_and_nobody_else(seed, api, host, reviewer, tmp_path):
    history = History(seed, api, host, reviewer)
    for _ in range(30):
        history.step()
    call_command("backup", tmp_path / "backup.zip")
    held = {name: kept_words(name) & history.said[name] for name in IDS}
    for name in IDS:
        history.split(name)
    for name in IDS[:2]:
        with suppress(Problem):
            history.merge(name)
    taken = history.ids_of("0")
    marks = history.erase("0")

    call_command("restore", tmp_path / "backup.zip", "--yes")

    assert_marks_are_gone(marks)
    assert not any(map(find_owner, taken))
    for name in set(IDS) - taken:
        assert held[name] <= kept_words(name) <= history.marks_of(name)
    assert_whole(Owner.objects.all())


@pytest.mark.django_db(transaction=True)
def test_a_restore_does_not_bring_a_wrong_merge_back(host, tmp_path):
    remember(host, "Has diabetes", owner="zd")
    remember(host, "Likes tea", owner="cus")
    call_command("backup", tmp_path / "before.zip")
    merge()
    misfiled = remember(host, "Takes insulin", owner="cus").memory
    call_command("backup", tmp_path / "merged.zip")
    split(leaves=[str(misfiled.pk)])
    for name, more in (("before.zip", []), ("merged.zip", ["Takes insulin"])):
        call_command("restore", tmp_path / name, "--yes")
        assert (active("zd"), active("cus")) == (["Has diabetes", *more], ["Likes tea"])
    erase_owner(SYSTEM, "cus")
    call_command("restore", tmp_path / "merged.zip", "--yes")
    assert (active("zd"), find_owner("cus")) == (["Has diabetes", "Takes insulin"], None)


@pytest.mark.django_db(transaction=True)
def test_a_restore_from_before_a_merge_erases_a_memory_under_the_id_that_had_it(api, host, tmp_path):
    fact = remember(host, "Has zqxdiabetes", owner="zd").memory
    api.post(
        "/conversations", owner="cus", run="r", messages=[{"role": "user", "content": "Has zqxdiabetes, yes"}]
    )
    call_command("backup", tmp_path / "before.zip")
    merge()
    call_command("backup", tmp_path / "merged.zip")
    erase_memories(host, "cus", [fact.pk])
    for name, ids in (("before.zip", ["cus"]), ("merged.zip", ["cus", "zd"])):
        call_command("restore", tmp_path / name, "--yes")
        assert (columns_holding("zqxdiabetes"), find_owner("cus").external_ids) == (set(), ids)
