import pytest
from playwright.sync_api import expect

from tests.fixtures.jobs import run_job
from tests.fixtures.memories import remember


@pytest.fixture
def claim(in_background, transactional_db, host):
    for number in range(5):
        claim = remember(host, f"Claim {number}", "email", sender="eve@bad.example").memory
    return claim


def test_progress_follows_the_job_and_a_cancel_says_how_far_it_came(claim, visit, check_page):
    page = visit(f"/sources/sender/{claim.pk}/revoke/", "reviewer")
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible(timeout=20_000)
    run_job(steps=3)
    expect(page.get_by_text("2 of 5")).to_be_visible(timeout=20_000)
    check_page(page, "job-running")

    page.get_by_role("button", name="Cancel").click()

    expect(page.get_by_text("Retracted 2 memories. 3 remain.")).to_be_visible(timeout=20_000)
    check_page(page, "job-cancelled")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible(timeout=20_000)
    run_job()
    expect(page.get_by_text("Undone. Now 2 memories are claimed.")).to_be_visible(timeout=20_000)
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Background work").click()
    expect(page.get_by_role("link", name="Revoke a source")).to_be_visible(timeout=20_000)
    check_page(page, "jobs")


def test_without_javascript_an_export_appears_by_itself(claim, visit):
    page = visit(f"/owners/{claim.owner_id}/", "reviewer", javascript=False)
    page.locator("summary", has_text="Privacy").click()
    page.get_by_role("button", name="Export everything").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible(timeout=20_000)
    run_job()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert "Claim 4" in download.value.path().read_text()
