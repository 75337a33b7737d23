import re
from uuid import UUID

import pytest
from django.utils import timezone

from memadmin.jobs.progress import Progress
from memadmin.models import Job, JobPart, Memory, Owner, Revocation, Staff
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.review import undo as undo_module
from memadmin.store import lifecycle
from tests.fixtures.cast import make_staff
from tests.fixtures.imports import held
from tests.fixtures.jobs import run_job, run_job_with, run_with_kills
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.merging import merge, pages, split
from tests.fixtures.soundness import assert_sound

EVE = "eve@bad.example"


@pytest.fixture
def url(host, client, reviewer_staff):
    """Eve has made three claims about Ana, and displaced a fact of hers and one of Bo's."""
    for number in range(3):
        claim = remember(host, f"Claim {number}", "email", sender=EVE).memory
    for owner in ("ana", "bo"):
        remember(host, "Email", subject="channel", owner=owner)
        remember(host, "SMS", "system", subject="channel", owner=owner, sender=EVE)
    client.force_login(reviewer_staff)
    return f"/sources/sender/{claim.pk}/revoke/"


def confirm(client, url, **fields):
    seen = re.search(r'name="seen" value="(\w+)"', client.get(url).text)[1]
    return client.post(url, {"seen": seen, **fields})


def assert_all_sound():
    for owner in Owner.objects.all():
        assert_sound(owner, timezone.now())


def test_without_a_scheduler_it_is_done_within_the_request(in_background, settings, client, url):
    settings.HAS_SCHEDULER = False
    assert "Retracted 5 memories." in client.get(confirm(client, url).url).text
    assert not Job.objects.exists()


def test_small_work_is_done_within_the_request(settings, client, url):
    settings.HAS_SCHEDULER = True
    assert "Retracted 5 memories." in client.get(confirm(client, url).url).text
    assert "Background work" not in client.get("/").text


def test_killed_after_every_step_it_does_each_once_and_so_does_its_undo(in_background, client, url):
    before, page = held(), confirm(client, url).url
    assert ("Waiting for its turn" in client.get(page).text, held()) == (True, before)

    job, kills = run_with_kills(steps=1)

    assert kills >= 5
    assert "Retracted 5 memories. Brought back 2 that it had displaced." in client.get(page).text
    assert held("text", status="active") == [("Email",), ("Email",)]
    assert not JobPart.objects.exists()
    assert_all_sound()

    undo_page = client.post(f"/undo/{job.state['operation']}/").url
    assert run_with_kills(steps=1)[1] >= 4
    assert "Undone. Now 2 memories are active, 3 memories are claimed" in client.get(undo_page).text
    assert (held(), Revocation.objects.count()) == (before, 0)
    assert "It has since been undone." in client.get(page).text
    assert_all_sound()


def test_a_cancel_says_what_was_done_and_that_can_be_undone(in_background, client, url):
    before, page = held(), confirm(client, url).url
    job = run_job(steps=3)
    assert client.post(f"/undo/{job.state['operation']}/").status_code == 409

    shown = client.post(f"{page}cancel/", follow=True)

    assert "Retracted 2 memories. 3 remain. Revoke again to go on." in shown.text
    assert len(held(status="retracted")) == 2
    client.post(shown.context["outcome"].undo_url)
    run_job()
    assert (held(), Revocation.objects.count()) == (before, 0)


def test_a_cancelled_undo_leaves_no_subject_without_its_fact_and_can_go_on(in_background, client, url):
    before = held()
    confirm(client, url)
    undo = f"/undo/{run_job().state['operation']}/"
    for _ in range(4):
        page = client.post(undo).url
        run_job(steps=1)
        assert "Undone in part. Now " in client.post(f"{page}cancel/", follow=True).text
        assert held("owner__external_id", status="active") == [("ana",), ("bo",)]
    client.post(undo)
    run_job()
    assert held() == before


def test_what_changes_meanwhile_is_left_and_counted(in_background, client, url, host, reviewer, admin):
    page = confirm(client, url).url
    run_job(steps=1)
    take_step(reviewer, lifecycle.reject, Memory.objects.get(text="Claim 1"))
    remember(host, "Post", subject="channel")
    erase_owner(admin, "bo")

    run_job()

    assert "Retracted 2 memories. 1 remains. Revoke again to go on." in client.get(page).text
    assert statuses()[-3:] == [("Email", "superseded"), ("SMS", "superseded"), ("Post", "active")]
    assert [owner.external_id for owner in Owner.objects.all()] == ["ana"]


def test_nothing_is_left_to_revoke_of_an_owner_who_is_erased_meanwhile(in_background, client, url, admin):
    page = confirm(client, url).url
    run_job(steps=1)
    erase_owner(admin, "bo")
    run_job()
    shown = client.get(page).text
    assert ("Retracted 4 memories." in shown, "Revoke again" in shown) == (True, False)


def test_a_block_that_a_colleague_ticked_on_joining_is_reported(in_background, client, url):
    page = confirm(client, url).url
    client.force_login(make_staff("reviewer", "Second Reviewer"))
    assert confirm(client, url, block="on").url == page
    run_job()
    assert "It is blocked, and Undo leaves it blocked." in client.get(page).text


def test_a_plan_that_has_changed_while_it_waited_revokes_nothing(in_background, client, url, host):
    page = confirm(client, url).url
    remember(host, "One more", "email", sender=EVE)
    assert run_job().status == "failed"
    assert re.search("has changed since you looked.*Nothing was revoked", client.get(page).text, re.S)
    assert (held(status="retracted"), Revocation.objects.count()) == ([], 0)


def test_a_second_click_or_a_colleague_joins_the_first_job(in_background, client, url):
    page = confirm(client, url).url
    assert confirm(client, url).url == page
    client.force_login(make_staff("reviewer", "Second Reviewer"))
    assert confirm(client, url).url == page
    assert client.post(f"{page}cancel/").status_code == 403
    assert page in client.get("/jobs/").text
    assert EVE in client.get(page).text


@pytest.mark.parametrize("loss", [{"role": "auditor"}, {"is_active": False}], ids=str)
def test_the_starters_rights_are_checked_again(in_background, client, url, reviewer_staff, loss):
    confirm(client, url)
    run_job(steps=2)
    Staff.objects.filter(pk=reviewer_staff.pk).update(**loss)
    assert (run_job().status, len(held(status="retracted"))) == ("failed", 1)


def undo_cut_off_before_bo(client, url):
    confirm(client, url)
    undo = f"/undo/{run_job().state['operation']}/"
    page = client.post(undo).url
    while not run_job(steps=1).state["owners"]:
        pass
    return undo, page


def test_a_resumed_undo_says_so_if_all_that_was_left_is_refused(in_background, client, url, host):
    _, page = undo_cut_off_before_bo(client, url)
    remember(host, "Post", subject="channel", owner="bo")

    run_job()

    assert re.search("cannot be undone.*Undone for 1 of 2 customers", client.get(page).text, re.S)


@pytest.fixture
def revoked(in_background, host, client, reviewer_staff):
    """Where to undo the revocation of Eve, who had displaced four facts each of Ana's and Bo's."""
    for owner in ("ana", "bo"):
        for subject in "abcd":
            remember(host, "True", subject=subject, owner=owner)
            planted = remember(host, "Planted", "system", subject=subject, owner=owner, sender=EVE).memory
    client.force_login(reviewer_staff)
    confirm(client, f"/sources/sender/{planted.pk}/revoke/")
    return f"/undo/{run_job().state['operation']}/"


def believed(owner):
    rows = Memory.objects.filter(owner__external_id=owner, status="active")
    return list(rows.order_by("subject").values_list("text", flat=True))


@pytest.mark.parametrize("how", ["running", "restarted", "cancelled"])
def test_a_write_during_an_undo_keeps_only_its_own_subject_out(revoked, client, host, how):
    def write():
        remember(host, "Newer", subject="c")

    page = client.post(revoked).url
    if how == "running":
        run_job_with(write, after=1)
    else:
        run_job(steps=1)
        write()
        if how == "cancelled":
            client.post(f"{page}cancel/")
            preview = client.get(revoked.replace("undo", "decisions")).text
            assert "Some of it stays as it is for 1 customer." in preview
            page = client.post(revoked, {"seen": re.search(r'name="seen" value="(\w+)"', preview)[1]}).url
        run_job()

    assert (believed("ana"), believed("bo")) == (["Planted", "Planted", "Newer", "Planted"], ["Planted"] * 4)
    assert "Undone for 1 of 2 customers, and in part for 1." in client.get(page).text
    assert "The rest cannot be undone" in client.get(revoked.replace("undo", "decisions")).text
    assert_all_sound()


def test_an_owner_whose_first_step_is_refused_is_left_out_whole(revoked, client, host):
    page = client.post(revoked).url
    run_job_with(lambda: remember(host, "Newer", subject="a", owner="bo"), after=1)
    assert (believed("ana"), believed("bo")) == (["Planted"] * 4, ["Newer", "True", "True", "True"])
    assert "Undone for 1 of 2 customers. " in client.get(page).text


def test_an_owner_who_is_erased_during_an_undo_is_not_left_to_do(revoked, client, admin):
    page = client.post(revoked).url
    run_job_with(lambda: erase_owner(admin, "bo"), after=1)
    shown = client.get(page).text
    assert ("Undone. Now 4 memories" in shown, "See what is left" in shown) == (True, False)
    assert not Revocation.objects.exists()


def test_an_undo_does_not_count_an_owner_who_has_been_erased(revoked, client, admin):
    erase_owner(admin, "bo")
    page = client.post(revoked).url
    run_job_with(lambda: erase_owner(admin, "ana"), after=1)
    assert "What it undid has since been erased or purged." in client.get(page).text


def test_a_split_during_an_undo_is_reported_and_the_rest_can_be_undone(revoked, client, host):
    remember(host, "True", subject="e", owner="cy")
    planted = remember(host, "Planted", "system", subject="e", owner="cy", sender="mal@bad.example").memory
    remember(host, "Claim", "email", owner="di", sender="mal@bad.example")
    merge("di", "cy")
    confirm(client, f"/sources/sender/{planted.pk}/revoke/")
    undo = f"/undo/{run_job().state['operation']}/"
    page = client.post(undo).url

    run_job_with(lambda: split("di"), after=1)

    assert re.search("merged or split.*Undone in part", client.get(page).text, re.S)
    client.post(undo)
    run_job()
    assert (believed("cy"), statuses("di")) == (["Planted"], [("Claim", "claimed")])


def test_a_page_that_is_written_during_an_undo_keeps_no_other_page_out(
    in_background, client, host, admin_staff
):
    client.force_login(admin_staff)
    first = remember(host, "Planted", "system", sender=EVE).memory
    for name in "abc":
        remember(host, "Planted", "system", path=f"/memories/{name}.md", sender=EVE)
    confirm(client, f"/sources/sender/{first.pk}/revoke/")
    client.post(f"/undo/{run_job().state['operation']}/")
    run_job_with(lambda: remember(host, "Newer", path="/memories/b.md"), after=1)
    assert pages("ana") == {
        "/memories/a.md": "Planted",
        "/memories/b.md": "Newer",
        "/memories/c.md": "Planted",
    }


def test_a_small_undo_takes_one_step_for_an_owner(revoked, reviewer, host, monkeypatch):
    monkeypatch.setattr(undo_module, "ROWS_AT_ONCE", 300)
    believed_after = []
    monkeypatch.setattr(Progress, "checkpoint", lambda self: believed_after.append(believed("ana")))
    undo_module.undo_operation(reviewer, [UUID(revoked.split("/")[2])])
    assert believed_after == [["Planted"] * 4] * 2


def test_a_resumed_undo_ends_the_revocation_if_all_that_was_left_is_erased(in_background, client, url, admin):
    undo_cut_off_before_bo(client, url)
    erase_owner(admin, "bo")
    assert (run_job().status, Revocation.objects.count()) == ("done", 0)


def test_a_second_undo_joins_the_first_however_little_is_left(in_background, client, url, monkeypatch):
    undo, page = undo_cut_off_before_bo(client, url)
    monkeypatch.setattr("memadmin.review.undo.ROWS_AT_ONCE", 300)
    assert client.post(undo).url == page


@pytest.mark.parametrize("is_admin", [False, True])
def test_an_undo_that_is_refused_for_one_customer_says_why(in_background, client, url, host, is_admin):
    confirm(client, url)
    operation = run_job().state["operation"]
    remember(host, "Post", subject="channel", owner="bo")
    page = client.post(f"/undo/{operation}/").url
    run_job()
    client.force_login(make_staff("admin" if is_admin else "reviewer", "Colleague"))

    shown = client.get(page)

    assert re.search("cannot be undone.*Undone for 1 of 2 customers.*what is in the way", shown.text, re.S)
    assert {client.get(link).status_code for link, _ in shown.context["outcome"].links} == {200}
