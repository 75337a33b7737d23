import pytest

from memadmin.models import Finding, Job, Memory
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.store import lifecycle
from memadmin.upkeep import on_request, runner
from tests.fixtures.jobs import run_job, run_with_kills
from tests.fixtures.memories import remember, take_step
from tests.fixtures.merging import merge
from tests.fixtures.screens import days_ago
from tests.fixtures.upkeep import lint, page, stamp_of

CHECK = "/upkeep/owners/{}/check/"


@pytest.fixture
def owner(in_background, host):
    page(host, "a.md", "See [[gone]].")
    return page(host, "b.md", "See [[lost]].").owner


def dangling():
    return Finding.objects.filter(kind="dangling_link", status="open")


def test_only_a_large_owner_is_left_to_a_job(owner, screen, monkeypatch):
    monkeypatch.setattr(on_request, "ROWS_AT_ONCE", 2)
    assert "Checked again." in screen.post(CHECK.format(owner.pk), follow=True).text
    assert (dangling().count(), Job.objects.count()) == (2, 0)


def test_each_finding_is_stored_once_however_often_it_is_killed(owner, screen, monkeypatch):
    monkeypatch.setattr(runner, "FINDINGS_AT_ONCE", 1)
    url = screen.post(CHECK.format(owner.pk)).url
    assert (screen.post(CHECK.format(owner.pk)).url, dangling().count()) == (url, 0)
    assert run_with_kills(steps=1)[1] > 0
    shown = screen.get(url).text
    assert ("Checked. New findings: 2. Closed: 0." in shown, f"/upkeep/?owner={owner.pk}" in shown) == (
        True,
        True,
    )
    assert dangling().count() == 2


def test_once_cancelled_it_stores_nothing_and_says_so(owner, screen, monkeypatch):
    url, read = screen.post(CHECK.format(owner.pk)).url, runner._read
    monkeypatch.setattr(runner, "_read", lambda *args: (read(*args), screen.post(f"{url}cancel/"))[0])
    assert (run_job().status, dangling().count()) == ("cancelled", 0)
    assert "was not finished" in screen.get(url).text


def test_an_erasure_meanwhile_ends_it_with_the_cause(owner, screen, admin):
    url = screen.post(CHECK.format(owner.pk)).url
    erase_owner(admin, "ana")
    assert run_job().status == "failed"
    assert "They may have been erased" in screen.get(url).text


def test_running_upkeep_now_says_that_it_has_only_begun(owner, screen):
    shown = screen.post("/upkeep/run/", follow=True).text
    assert "Customers checked" not in shown
    assert "under Background work: 1." in shown
    assert (run_job().status, dangling().count()) == ("done", 2)
    assert "Nothing has changed since upkeep last ran." in screen.post("/upkeep/run/", follow=True).text
    assert ">ana<" in screen.get("/jobs/").text


def test_running_upkeep_now_purges_a_large_owner_too(owner, screen, host):
    long_ago = days_ago(host, 900)
    take_step(long_ago, lifecycle.retract, remember(long_ago, "Likes tea").memory)
    screen.post("/upkeep/run/")
    assert (run_job().status, Memory.objects.filter(text="Likes tea").count()) == ("done", 0)


def after_its_first_read(monkeypatch, act):
    store, acts = runner._store_some, [act]
    monkeypatch.setattr(runner, "_store_some", lambda *args: (acts and acts.pop()(), store(*args))[1])


def test_whoever_asks_once_it_has_read_gets_a_check_that_sees_their_change(owner, screen, host, monkeypatch):
    def write_and_ask():
        page(host, "c.md", "See [[away]].")
        screen.post(CHECK.format(owner.pk))

    screen.post(CHECK.format(owner.pk))
    after_its_first_read(monkeypatch, write_and_ask)
    assert [run_job().state["opened"] for _ in range(2)] == [2, 1]


@pytest.mark.parametrize("has_read", [False, True])
def test_it_follows_a_merge(owner, screen, host, monkeypatch, has_read):
    person = remember(host, "Likes tea", owner="cus").memory.owner
    url = screen.post(CHECK.format(owner.pk)).url
    after_its_first_read(monkeypatch, lambda: merge("ana")) if has_read else merge("ana")
    assert (run_job().status, dangling().filter(owner=person).count()) == ("done", 2)
    assert f"/upkeep/?owner={person.pk}" in screen.get(url).text


def test_a_fix_does_not_wait_for_the_check_that_follows_it(owner, screen):
    lint()
    finding = dangling().first()
    screen.post(f"/upkeep/{finding.pk}/apply/", {"seen": stamp_of(finding)})
    assert (dangling().count(), Job.objects.get().status) == (1, "waiting")
    assert (run_job().status, dangling().count()) == ("done", 1)
