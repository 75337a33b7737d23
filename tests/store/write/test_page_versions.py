import pytest

from memadmin.core.errors import Invalid
from memadmin.models import Passage
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, statuses, take_step

PATH = "/memories/a.md"


def test_a_run_has_one_draft_of_a_path_and_keeps_drafting(host):
    base = remember(host, "one", path=PATH, run="r0").memory
    remember(host, "two", "web", path=PATH, run="r1")
    draft = remember(host, "three", "system", path=PATH, run="r1").memory
    assert statuses() == [("one", "active"), ("two", "superseded"), ("three", "claimed")]
    assert (draft.replaces_id, draft.chain, draft.source_trusted) == (base.pk, base.chain, False)


def test_a_draft_outlives_a_change_to_its_page(host):
    remember(host, "one", path=PATH, run="r0")
    remember(host, "two", "web", path=PATH, run="r1")
    remember(host, "three", path=PATH, run="r0")
    assert statuses() == [("one", "superseded"), ("two", "claimed"), ("three", "active")]


def test_editing_a_draft_back_withdraws_it(host):
    remember(host, "one", path=PATH, run="r0")
    remember(host, "two", "web", path=PATH, run="r1")
    assert remember(host, "one", "web", path=PATH, run="r1").outcome == "repeated"
    assert statuses() == [("one", "active"), ("two", "superseded")]


def test_a_rename_keeps_the_chain_and_a_path_used_again_starts_one(host):
    first = remember(host, "one", path=PATH).memory
    remember(host, "draft", "web", path=PATH, run="r1")
    moved = remember(host, "one", path="/memories/b.md", supersedes=first.pk).memory
    again = remember(host, "one", path=PATH).memory
    assert first.chain == moved.chain != again.chain
    assert [status for _, status in statuses()] == ["superseded", "claimed", "active", "active"]


@pytest.mark.parametrize("path", ["/memories/x/a.md/b.md", "/memories/x"])
def test_pages_stay_a_tree(host, path):
    remember(host, "one", path="/memories/x/a.md")
    with pytest.raises(Invalid):
        remember(host, "two", path=path)
    assert remember(host, "two", path="/memories/X").outcome == "stored"


def test_only_a_readable_version_has_search_terms(host, reviewer):
    old = remember(host, "apples", path=PATH).memory
    new = remember(host, "pears", path=PATH).memory
    assert list(Passage.objects.values_list("memory_id", flat=True)) == [new.pk]
    take_step(reviewer, lifecycle.retract, new)
    take_step(reviewer, lifecycle.restore, old)
    assert list(Passage.objects.values_list("memory_id", flat=True)) == [old.pk]
