from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.core import limits
from memadmin.jobs.queue import LISTED_FOR, delete_old_jobs
from memadmin.jobs.runner import take_job
from memadmin.models import Import, Job, JobPart, Memory, Owner, UploadPart
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.transfer import upload_jobs
from tests.fixtures.imports import held, json_lines, zipped
from tests.fixtures.jobs import run_job, run_with_kills
from tests.fixtures.memories import remember
from tests.fixtures.soundness import assert_sound

TABLE = "owner,text\n" + "".join(
    f"{owner},Keeps {n} bees\n" for owner in ("ana", "bo", "cy") for n in range(6)
)
HOME = "owner,subject,text\nana,,Keeps bees\nana,,Swims\nana,,Sings\nana,home,Leeds\n"


@pytest.fixture
def preview(in_background, client, admin_staff):
    client.force_login(admin_staff)

    def post(content, **choices):
        file = SimpleUploadedFile("notes.csv", content.encode())
        page = client.post("/imports/preview/", {"file": file, **choices}).url
        run_job()
        return client.get(page)

    return post


def confirm(client, shown, **choices):
    form = {"ticket": shown.context["ticket"], "seen": shown.context["report"].stamp, **choices}
    return client.post("/imports/run/", form).url


def rows(version):
    """A store's rows, of which a later version changes, drops, ends and spoils some."""
    for owner in ("ana", "bo"):
        for n in range(7):
            row = {"id": f"{owner}{n}", "user_id": owner, "memory": f"Has {n} of kind {n}"}
            if version == 2 and n == 0:
                continue
            if version == 2 and n in (1, 2):
                row["memory"] = f"Sold all of kind {n}"
            if version == 2 and n == 3:
                row["expiration_date"] = "2020-01-01"
            yield row
        if version == 2:
            texts = ["Her password is Summer2024", "x" * 50_000, "Sings", "Sings", "Card 4111 1111 1111 1111"]
            yield from (
                {"id": f"{owner}-{n}", "user_id": owner, "memory": text} for n, text in enumerate(texts)
            )


@pytest.mark.parametrize("steps", [2, 3])
def test_however_often_it_is_killed_it_stores_and_reports_the_same(preview, client, load, steps):
    choices = {"trust": True, "sync": True}
    load(json_lines(rows(1)), trust=True)
    fields = ("owner__external_id", "text", "status", "repeats")
    with transaction.atomic():
        whole, stored = load(json_lines(rows(2)), **choices), held(*fields)
        transaction.set_rollback(True)
    assert all((whole.retracted, whole.updated, whole.left_out, whole.redacted))
    page = confirm(client, preview(json_lines(rows(2)), **choices), **choices)

    assert run_with_kills(steps)[1] >= 4

    shown = client.get(page).context
    assert held(*fields) == stored
    assert replace(shown["report"], ending=whole.ending) == whole
    assert not shown["raced"]
    assert (Import.objects.filter(finished_at__isnull=False).count(), UploadPart.objects.count()) == (2, 0)
    for owner in Owner.objects.all():
        assert_sound(owner, timezone.now())


def test_a_cancel_keeps_and_counts_what_was_imported_and_deletes_the_file(preview, client):
    shown = preview(TABLE)
    page = confirm(client, shown)
    assert confirm(client, shown) == page
    assert client.post("/imports/cancel/", {"ticket": shown.context["ticket"]}).status_code == 409
    run_job(steps=3)

    assert "Imported 4 memories. Import the file again" in client.post(f"{page}cancel/", follow=True).text

    assert (Memory.objects.count(), UploadPart.objects.count()) == (4, 0)
    assert not JobPart.objects.filter(job__kind="import").exists()
    confirm(client, preview(TABLE))
    run_job()
    assert Memory.objects.count() == 18


def test_a_job_names_its_file_from_the_start_and_until_the_customer_is_erased(preview, client, admin):
    page = confirm(client, preview(TABLE), name="keepers, card 4111 1111 1111 1111.csv")

    def naming():
        pages = [client.get(path).text for path in (page, "/jobs/")]
        assert not any("4111 1111" in text for text in pages)
        return ["keepers, card" in text for text in pages]

    assert naming() == [True, True]
    run_job(steps=3)
    assert naming() == [True, True]
    erase_owner(admin, "ana")
    assert naming() == [False, False]


def test_a_preview_that_is_out_of_date_imports_nothing(preview, client, host):
    page = confirm(client, preview(TABLE))
    remember(host, "Keeps 1 bees")
    run_job()
    assert "has changed since your preview" in client.get(page).text
    assert "Not imported" in client.get("/jobs/").text
    assert Memory.objects.count() == 1


def test_a_file_that_needs_a_choice_asks_for_it(preview, client):
    shown = preview("text\nKeeps bees\n")
    assert "Say whose memories they are" in shown.text
    page = client.post("/imports/run/", {"ticket": shown.context["ticket"], "owner": "ana", "again": 1}).url
    run_job()
    assert "Import 1 memory" in client.get(page).text


@pytest.mark.parametrize("steps", [None, 3])
def test_erasing_an_owner_stops_it_and_deletes_what_holds_their_text(preview, client, host, admin, steps):
    remember(host, "Swims", owner="cy")
    page = confirm(client, preview(TABLE))
    if steps:
        run_job(steps)

    erase_owner(admin, "cy")

    assert (Job.objects.unfinished().count(), JobPart.objects.count(), UploadPart.objects.count()) == (
        0,
        0,
        0,
    )
    assert "A customer in the file was erased" in client.get(page).text


def test_an_owner_who_is_erased_before_the_file_is_read_stops_it_too(
    in_background, client, admin_staff, host, admin
):
    client.force_login(admin_staff)
    remember(host, "Swims", owner="cy")
    client.post("/imports/preview/", {"file": SimpleUploadedFile("notes.csv", TABLE.encode())})
    erase_owner(admin, "cy")
    assert (run_job().status, JobPart.objects.count(), UploadPart.objects.count()) == ("erased", 0, 0)


def test_an_undated_row_does_not_replace_what_was_said_after_the_import_began(preview, client, host):
    confirm(client, preview(HOME, trust=True), trust=True)
    run_job(steps=2)
    assert held("text") == [("Keeps bees",), ("Swims",)]
    remember(host, "Bristol", subject="home")

    run_job()

    assert held("text", "status", subject="home") == [("Bristol", "active"), ("Leeds", "superseded")]


def test_nor_does_it_close_a_claim_that_came_after_that(preview, client, host):
    remember(host, "York", "email", subject="home")
    confirm(client, preview(HOME, trust=True), trust=True)
    run_job(steps=2)
    remember(host, "Bristol", "email", subject="home")
    run_job()
    assert held("text", "status", subject="home") == [
        ("Bristol", "claimed"),
        ("Leeds", "active"),
        ("York", "superseded"),
    ]


def test_nor_does_importing_the_file_again_to_add_the_rest(preview, client, host):
    page = confirm(client, preview(HOME, trust=True), trust=True)
    run_job(steps=2)
    remember(host, "Bristol", subject="home")
    client.post(f"{page}cancel/")
    confirm(client, preview(HOME, trust=True), trust=True)
    run_job()
    assert held("text", "status", subject="home") == [("Bristol", "active"), ("Leeds", "superseded")]


def test_a_sync_leaves_what_was_imported_or_said_after_it_began(preview, client, host, load):
    def store(**texts):
        return json_lines({"id": key, "user_id": "ana", "memory": text} for key, text in texts.items())

    choices, kept = {"trust": True, "sync": True}, {"a": "Swims", "b": "Sings", "c": "Runs"}
    load(store(**kept, d="Lives in Leeds", e="Skates"), trust=True)
    page = confirm(client, preview(store(**kept, d="Lives in York"), **choices), **choices)
    run_job(steps=2)
    load(store(f="Is allergic to penicillin"), trust=True)
    remember(host, "Lives in Leeds")

    run_job()

    assert held("text", status="retracted") == [("Skates",)]
    assert held("text", status="superseded") == [("Lives in York",)]
    assert client.get(page).context["report"].updated == 0


def test_a_stopped_import_does_not_offer_what_has_been_erased(preview, client, admin):
    page = confirm(client, preview(TABLE))
    run_job(steps=3)
    erase_owner(admin, "ana")
    shown = client.get(page).text
    assert "Imported 4 memories. None of them is left." in shown
    assert ("See what it wrote" in shown, "revoke its source" in shown) == (False, False)


def test_erasing_somebody_else_does_not_stop_it(preview, client, host, admin):
    remember(host, "Swims", owner="di")
    confirm(client, preview(TABLE))
    run_job(steps=3)
    erase_owner(admin, "di")
    assert (run_job().status, Memory.objects.count()) == ("done", 18)


def test_an_archive_counts_as_large_as_it_unpacks(settings):
    settings.HAS_SCHEDULER = True
    small, large = (zipped({"a.md": "a" * size}) for size in (1_000, 1_000_000))
    assert [upload_jobs.needs_job([each]) for each in (TABLE.encode(), small, large)] == [False, False, True]


def test_an_archive_past_the_limit_is_refused_at_once(in_background, client, admin_staff, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    client.force_login(admin_staff)
    file = SimpleUploadedFile("notes.zip", zipped({"a.md": "a" * (limits.MIB + 1)}))
    reply = client.post("/imports/preview/", {"file": file, "owner": "ana"})
    assert (reply.status_code, "the limit is 1 MiB" in reply.text) == (413, True)
    assert (Job.objects.count(), UploadPart.objects.count()) == (0, 0)


NAMELESS = "text\n" + "".join(f"Keeps {n} bees\n" for n in range(6))


def preview_again(client, shown, **choices):
    return client.post("/imports/run/", {"ticket": shown.context["ticket"], "again": 1, **choices}).url


@pytest.mark.parametrize("erased", ["di", "ana"])
@pytest.mark.parametrize("is_importing", [False, True])
def test_once_a_choice_is_made_only_erasing_an_owner_in_the_file_stops_it(
    preview, client, host, admin, erased, is_importing
):
    remember(host, "Swims", owner=erased)
    page = preview_again(client, preview(NAMELESS), owner="ana")
    if is_importing:
        run_job()
        page = confirm(client, client.get(page), owner="ana")
        run_job(steps=2)

    erase_owner(admin, erased)

    if Job.objects.unfinished().exists():
        run_job()
    if erased == "ana":
        assert "A customer in the file was erased" in client.get(page).text
        assert (JobPart.objects.count(), UploadPart.objects.count()) == (0, 0)
    else:
        assert ("Imported 6 memories" if is_importing else "Import 6 memories") in client.get(page).text


@pytest.mark.parametrize("is_read_first", [False, True])
def test_any_erasure_takes_a_file_whose_owners_are_unknown(
    in_background, client, admin_staff, host, admin, is_read_first
):
    client.force_login(admin_staff)
    remember(host, "Swims")
    page = client.post("/imports/preview/", {"file": SimpleUploadedFile("a.csv", NAMELESS.encode())}).url
    if is_read_first:
        run_job()
    erase_owner(admin, "ana")
    if not is_read_first:
        run_job()
    assert (JobPart.objects.filter(name="result").count(), UploadPart.objects.count()) == (0, 0)
    assert ("no longer kept" if is_read_first else "may name them") in client.get(page).text


def test_an_old_preview_leads_to_its_import_and_never_says_that_nothing_was_imported(preview, client):
    shown = preview(TABLE)
    page = confirm(client, shown)
    run_job(steps=3)
    assert page in client.get(shown.request["PATH_INFO"]).text

    run_job()

    assert page in client.get(shown.request["PATH_INFO"]).text
    cancelled = client.post("/imports/cancel/", {"ticket": shown.context["ticket"]}, follow=True)
    assert "That upload was already gone" in cancelled.text


def test_cancelling_a_second_preview_leaves_the_import_its_file(preview, client):
    shown = preview(TABLE)
    page = confirm(client, shown)
    run_job(steps=3)

    cancelled = client.post(f"{preview_again(client, shown)}cancel/", follow=True)

    assert (page in cancelled.text, "Nothing was imported" in cancelled.text) == (True, False)
    assert (run_job().status, Memory.objects.count()) == ("done", 18)


def listed(client):
    return client.get("/imports/").text.partition("<tbody")[2]


def test_the_list_of_imports_says_how_far_a_cancelled_one_came(preview, client):
    page = confirm(client, preview(TABLE))
    run_job(steps=3)
    client.post(f"{page}cancel/")
    assert [each in listed(client) for each in ("Cancelled", "Imported 4", page, "Running")] == [1, 1, 1, 0]

    delete_old_jobs(acting_at(system_actor(), timezone.now() + LISTED_FOR))

    assert [each in listed(client) for each in ("Stopped", "Imported 4", page, "Running")] == [1, 1, 0, 0]


def test_an_import_is_listed_as_revoked_only_once_nothing_of_it_is_left(preview, client):
    confirm(client, preview(TABLE))
    run_job()
    revoke = f"/sources/ref/{Memory.objects.first().pk}/revoke/"
    page = client.post(revoke).url
    run_job(steps=3)
    client.post(f"{page}cancel/")
    assert "Revoked in part" in listed(client)

    client.post(revoke)
    run_job()
    confirm(client, preview(TABLE))
    run_job()

    assert (listed(client).count("Revoked"), "in part" in listed(client)) == (1, False)


def test_an_import_that_goes_on_after_its_revocation_is_revoked_in_part(preview, client, admin):
    confirm(client, preview(TABLE))
    run_job(steps=3)
    revoke_source(admin, get_source_group(admin, GroupBy.REF, Memory.objects.first().pk))
    run_job()
    assert "Revoked in part" in listed(client)


def test_an_import_that_is_cancelled_while_its_server_is_down_leaves_the_budget_true(preview, client):
    page = confirm(client, preview(TABLE, trust=True), trust=True)
    run_job(steps=3)
    client.post(f"{page}cancel/")
    assert Owner.objects.get().lines_total == 2

    delete_old_jobs(system_actor())

    assert Owner.objects.get().lines_total == 4
    assert_sound(Owner.objects.get(), timezone.now())


def test_a_later_import_waits_for_one_whose_server_has_just_died(preview, client):
    for shown in [preview(f"owner,text\nana,{text}\n") for text in ("Swims", "Sings")]:
        confirm(client, shown)
    first = take_job().job
    assert take_job() is None
    Job.objects.filter(pk=first.pk).update(due_at=timezone.now())
    resumed, later = run_job(), run_job()
    assert (resumed.pk, resumed.status, later.kind) == (first.pk, "done", "import")
