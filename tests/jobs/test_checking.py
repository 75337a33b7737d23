import pytest

from memadmin.models import Finding, Job
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.upkeep import on_request, runner
from tests.fixtures.jobs import run_job, run_with_kills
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
    assert ("Checked again." in shown, f"/upkeep/?owner={owner.pk}" in shown) == (True, True)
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
    assert "Customers checked: 0." in shown
    assert "under Background work: 1." in shown
    assert (run_job().status, dangling().count()) == ("done", 2)


def test_a_fix_does_not_wait_for_the_check_that_follows_it(owner, screen):
    lint()
    finding = dangling().first()
    screen.post(f"/upkeep/{finding.pk}/apply/", {"seen": stamp_of(finding)})
    assert (dangling().count(), Job.objects.get().status) == (1, "waiting")
    assert (run_job().status, dangling().count()) == ("done", 1)
