import random
from unittest.mock import Mock

from django.utils import timezone

from memadmin.access.policy import current_policy
from memadmin.core.budget import Load
from memadmin.core.policy import Budget, Policy
from memadmin.core.sources import Source
from memadmin.models import Memory, Owner, PolicyVersion
from memadmin.recall.index import build_index, loaded_index
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.derived import owner_counters
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.memories import remember, take_step
from tests.fixtures.soundness import assert_sound


def index(policy=None, read=loaded_index):
    return read(Owner.objects.get(), policy or Policy(), timezone.now())


def write_facts(host, texts):
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        write_many(change, [Write(text=text, source=Source("user")) for text in texts])


def test_the_order_is_pinned_then_pages_then_the_latest_confirmed(host, reviewer):
    take_step(reviewer, lifecycle.set_pinned, remember(host, "Pinned").memory, True)
    remember(host, "Renewed", subject="s")
    remember(host, "Newer\n  fact")
    remember(host, "Renewed", subject="s")
    remember(host, "An episode", kind="episodic")
    for path in ("/memories/a.md", "/memories/B.md"):
        remember(host, "text", path=path)
    pages = "- [B](/memories/B.md)\n- [a](/memories/a.md)"
    assert index().text == f"- Pinned\n{pages}\n- s: Renewed\n- Newer fact"
    remember(host, "---\nname: x\n---\n# Index\n", path="/memories/MEMORY.md")
    assert index().text == "- Pinned\n# Index\n- s: Renewed\n- Newer fact"


def test_221_lines_load_200_and_the_stored_figures_agree(host):
    write_facts(host, [f"Fact {n:03}" for n in range(221)])
    load, owner = index().load, Owner.objects.get()
    assert (load.lines_total, load.lines_loaded, load.size_total, load.size_loaded) == (221, 200, 2431, 2200)
    assert (owner.lines_total, owner.lines_loaded, owner.size_total, owner.size_loaded) == (
        221,
        200,
        2431,
        2200,
    )
    assert (len(index().lines), len(index(read=build_index).lines)) == (200, 221)


def test_the_unit_decides_where_wide_text_is_cut(host):
    write_facts(host, [f"{n:02}" + "記" * 100 for n in range(99)])
    assert (index().load.lines_loaded, index().bytes_total) == (25_000 // 305, 99 * 305)
    assert index(Policy(budget=Budget(unit="utf16"))).load.lines_loaded == 99


def test_the_stored_figures_stay_true_as_the_index_crosses_each_limit(host, reviewer):
    PolicyVersion.objects.create(
        number=1, values={"budget": {"lines": 5, "size": 120}}, created_at=timezone.now()
    )
    dice = random.Random(1)
    for number in range(120):
        active = list(Memory.objects.filter(status="active").order_by("id"))
        action = dice.choice(["write", "write", "retract", "pin"]) if active else "write"
        if action == "write":
            place = {"path": "/memories/a.md"} if number == 80 else {"subject": str(dice.randrange(9))}
            remember(host, "é" * dice.randint(1, 20), **place)
        elif action == "retract":
            take_step(reviewer, lifecycle.retract, dice.choice(active))
        else:
            take_step(reviewer, lifecycle.set_pinned, dice.choice(active), dice.random() < 0.5)
        owner, true = Owner.objects.get(), index(current_policy()).load
        assert Load(owner.lines_total, owner.lines_loaded, owner.size_total, true.size_loaded) == true
        assert true.size_loaded <= owner.size_loaded <= 120


def test_the_lines_that_load_stay_true_while_long_facts_push_out_short_ones(host, reviewer, monkeypatch):
    PolicyVersion.objects.create(
        number=1, values={"budget": {"lines": 6, "size": 2_400}}, created_at=timezone.now()
    )
    measure = Mock(wraps=owner_counters.loaded_facts)
    monkeypatch.setattr(owner_counters, "loaded_facts", measure)
    write_facts(host, [f"Fact {n}" for n in range(6)])
    for number in range(20):
        remember(host, f"One more, {number}")
    assert not measure.called

    dice, cuts = random.Random(2), set()
    for number in range(150):
        active = Memory.objects.filter(status="active").order_by("-id")[:8]
        if (chance := dice.random()) < 0.6:
            remember(host, f"{number} " + "🚲" * dice.choice([1, 1, 250]))
        elif chance < 0.95:
            take_step(reviewer, lifecycle.retract, dice.choice(active))
        else:
            take_step(reviewer, lifecycle.set_pinned, dice.choice(active), dice.random() < 0.5)
        assert_sound(owner := Owner.objects.get(), timezone.now())
        cuts.add(owner.lines_loaded)
    assert min(cuts) < max(cuts) == 6
