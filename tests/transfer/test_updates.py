"""A later export of the same store."""

import json
import random
from importlib import import_module
from io import StringIO
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.utils import timezone

from memadmin import migrations
from memadmin.core.errors import Invalid
from memadmin.models import Import, Memory, Origin, Owner
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.review.sources.queries import GroupBy, source_group_named
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.transfer import spool
from tests.fixtures.imports import held, json_lines, zipped
from tests.fixtures.memories import remember, take_step
from tests.fixtures.soundness import assert_sound


def export(owner="ana", more=None, **texts):
    return [{"id": id, "memory": text, "user_id": owner, **(more or {})} for id, text in texts.items()]


def live():
    return held("text", "status", status__in=("active", "claimed"))


def test_the_same_id_updates_and_the_old_export_changes_nothing(load):
    load(export(a="Budget is 20k", b="Runs"), trust=True)
    report = load(export(a="Budget is 50k", b="Runs"), trust=True)
    assert (report.updated, report.replaced) == (1, 1)
    assert Memory.objects.get(text="Budget is 50k").supersedes.text == "Budget is 20k"
    assert "--sync" in load(export(a="Budget is 20k"), trust=True).warnings[0]
    assert live() == [("Budget is 50k", "active"), ("Runs", "active")]


def test_without_trust_the_update_is_a_claim_that_replaces_once_approved(load, reviewer):
    load(export(a="20k"), trust=True)
    for text in ("30k", "50k"):
        load(export(a=text))
    assert live() == [("20k", "active"), ("50k", "claimed")]
    take_step(reviewer, lifecycle.activate, Memory.objects.get(text="50k"))
    assert live() == [("50k", "active")]


def test_an_id_counts_only_within_its_owner_and_store(load):
    load(export(a="Runs"), trust=True)
    load(export("bo", a="Swims"), trust=True)
    load(export(a="Sings"), trust=True, store="other")
    assert held("status") == [("active",)] * 3
    assert sorted(Origin.objects.values_list("store", "foreign_id")) == [("mem0", "a")] * 2 + [("other", "a")]


def test_a_tables_ids_update_only_once_its_store_is_named(load):
    load("id,owner,text\n1,ana,Runs\n", trust=True)
    assert "--store" in load("id,owner,text\n1,ana,Swims\n", trust=True).warnings[0]
    for text in ("20k", "50k"):
        load(f"id,owner,text\n1,ana,{text}\n", trust=True, store="crm")
    assert live() == [("50k", "active"), ("Runs", "active"), ("Swims", "active")]


def test_a_langgraph_key_counts_within_its_namespace(load):
    def items(**values):
        return [{"namespace": [sort, "ana"], "key": "k", "value": {"v": v}} for sort, v in values.items()]

    load(items(diet="vegan", city="Oslo"), trust=True, owner_segment=1)
    load(items(diet="vegan", city="Rome"), trust=True, owner_segment=1)
    assert live() == [("v: Rome", "active"), ("v: vegan", "active")]


def test_dates_say_which_version_is_the_latest(load):
    def version(text, month):
        return export(a=text, more={"created_at": "2025-01-01", "updated_at": f"2025-0{month}-01"})

    for text, month, stands in [("B", 3, "B"), ("A", 2, "B"), ("C", 4, "C"), ("B", 5, "B")]:
        load(version(text, month), trust=True)
        assert live() == [(stands, "active")]
    load(version("E", 7) + version("D", 6), trust=True)
    assert live() == [("E", "active")]


def test_rows_that_share_an_id_and_have_no_dates_are_all_kept(load):
    rows = export(a="Runs") + export(a="Swims")
    assert "same id" in load(rows, trust=True).warnings[0]
    assert load(rows, trust=True, sync=True).counts == {"repeated": 2}
    assert len(live()) == 2


def test_a_fact_stands_while_another_id_says_it(load):
    load(export(a="Runs", b="Runs"), trust=True)
    load(export(a="Swims", b="Runs"), trust=True)
    assert live() == [("Runs", "active"), ("Swims", "active")]
    load(export(a="Swims", b="Sings"), trust=True)
    assert live() == [("Sings", "active"), ("Swims", "active")]


@pytest.mark.parametrize("mark", [{"state": "archived"}, {"deleted": True}, {"expires_at": "2020-01-01"}])
def test_a_row_that_has_since_ended_ends_here_only_with_trust(load, mark):
    load(export(a="Runs"), trust=True)
    assert "--trust" in load(export(a="Runs", more=mark)).warnings[0]
    assert live() == [("Runs", "active")]
    assert (load(export(a="Runs", more=mark), trust=True).retracted, live()) == (1, [])


def test_revoking_the_later_import_brings_the_earlier_fact_back(load, admin):
    load(export(a="20k"), trust=True)
    later = load(export(a="50k"), trust=True)
    revoke_source(admin, source_group_named(admin, GroupBy.REF, later.source_ref))
    assert live() == [("20k", "active")]


def test_sync_retracts_only_what_that_store_alone_said_of_the_files_owners(load, host, admin):
    remember(host, "Said here first")
    load(
        export(a="Runs", b="Gone", c="Said here first", d="Said here later") + export("bo", e="Bo's"),
        trust=True,
    )
    load(export(b="From another store"), trust=True, store="other")
    remember(host, "Said here later")
    report = load(export(a="Runs"), sync=True)
    assert (report.retracted, held("text", status="retracted")) == (1, [("Gone",)])
    undo_operation(admin, [Import.objects.latest("pk").ending])
    assert held("status") == [("active",)] * 6


def test_a_row_that_returns_comes_back_unless_staff_retracted_it(load, reviewer):
    load(export(a="Runs", b="Swims", c="Sings"), trust=True)
    take_step(reviewer, lifecycle.retract, Memory.objects.get(text="Sings"))
    load(export(a="Runs"), sync=True)
    load(export(a="Runs", b="Swims", c="Sings"), trust=True, sync=True)
    assert live() == [("Runs", "active"), ("Swims", "active")]


def test_a_named_folder_syncs_by_path(load):
    options = {"owner": "ana", "trust": True, "store": "laptop"}
    load(zipped({"a.md": "A", "b.md": "B"}), **options)
    load(zipped({"a.md": "A2"}), sync=True, **options)
    assert live() == [("A2", "active")]


LAMPS = export(**{f"m{number}": f"Owns lamp {number}" for number in range(25)})


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (LAMPS[:20], {}, "exactly 20"),
        ({"results": LAMPS[:22], "next": "https://example.com/?page=2"}, {}, "one page"),
        ({"count": 25, "results": LAMPS[:22]}, {}, "one page"),
        (json_lines(LAMPS)[:-20], {}, "line 25"),
        (json.dumps(LAMPS)[:-20], {}, "Not valid JSON"),
        (LAMPS[:5], {}, "lacks 20 of the 25"),
        ("owner,text,id\nana,Owns lamp 0,m0\nana,Owns la", {"store": "mem0"}, "last row"),
        ("owner,text\nana,Runs\n", {}, "--store"),
    ],
    ids=range(8),
)
def test_sync_refuses_an_export_that_looks_cut_off(load, content, options, cause):
    load(LAMPS, trust=True)
    with pytest.raises(Invalid, match=cause):
        load(content, sync=True, **options)
    assert held("status") == [("active",)] * 25


@pytest.mark.parametrize("left", [20, 5])
def test_an_export_whose_size_suggests_a_cut_syncs_once_it_is_said_to_be_whole(load, left):
    load(LAMPS, trust=True)
    with pytest.raises(Invalid, match="--whole"):
        load(LAMPS[:left], sync=True)
    with pytest.raises(Invalid, match="one page"):
        load({"count": 25, "results": LAMPS[:left]}, sync=True, whole=True)
    assert load(LAMPS[:left], sync=True, whole=True).retracted == 25 - left


def test_a_round_count_does_not_stop_a_sync_that_takes_nothing_from_that_owner(load):
    load(LAMPS[:20] + export("bo", a="Runs", b="Swims"), trust=True)
    assert load(LAMPS[:20] + export("bo", a="Runs"), sync=True).retracted == 1


def test_naming_a_store_only_the_second_time_is_pointed_out(load):
    load("id,owner,text\n1,ana,20k\n", trust=True)
    [warning] = load("id,owner,text\n1,ana,50k\n", dry_run=True, trust=True, store="crm").warnings
    assert "call it “table”" in warning
    load("id,owner,text\n1,ana,50k\n", trust=True, store="table")
    assert live() == [("50k", "active")]


def test_the_command_retracts_only_what_a_preview_has_shown(load, tmp_path):
    def sync(rows, *flags):
        (path := tmp_path / "later.json").write_text(json.dumps(rows))
        call_command("import", path, "--sync", *flags, stdout=(said := StringIO()), stderr=StringIO())
        return said.getvalue()

    load(LAMPS[:4], trust=True)
    assert "ana: Owns lamp 3" in sync(LAMPS[:3], "--dry-run")
    with pytest.raises(CommandError, match=r"retracts 2.*--yes"):
        sync(LAMPS[:2])
    assert len(live()) == 4
    assert "Retracted 1" in sync(LAMPS[:3])
    sync(LAMPS[:1], "--yes")
    assert len(live()) == 1


def test_erasing_a_fact_takes_its_versions_and_its_ids(load, admin):
    for text in ("20k", "50k"):
        load(export(a=text), trust=True)
    erase_memories(admin, "ana", [Memory.objects.get(text="50k").pk])
    assert load(export(a="50k"), trust=True, sync=True).counts == {"refused": 1}
    assert (held(), Origin.objects.count()) == ([], 0)


def test_rows_that_the_release_imported_are_updated_too(load):
    load(export(a="20k"), trust=True)
    Origin.objects.all().delete()
    [path] = Path(migrations.__file__).parent.glob("*_origins.py")
    import_module(f"memadmin.migrations.{path.stem}").fill(apps, None)
    load(export(a="50k"), trust=True)
    assert live() == [("50k", "active")]


@pytest.mark.parametrize("seed", range(8))
def test_a_sync_does_what_it_showed_and_leaves_what_the_export_has(load, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(spool, "_BATCH_ROWS", rng.choice([2, 500]))
    for _ in range(6):
        texts = {id: rng.choice(["Runs", "Swims", "Sings", "Rows"]) for id in rng.sample("abcde", 3)}
        shown = load(export(**texts), dry_run=True, trust=True, sync=True)
        done = load(export(**texts), trust=True, sync=True)
        assert (done.stamp, done.as_json() | {"dry_run": True}) == (shown.stamp, shown.as_json())
        assert live() == [(text, "active") for text in sorted(set(texts.values()))]
        assert not load(export(**texts), trust=True, sync=True).changes_anything
        assert_sound(Owner.objects.get(), timezone.now())
