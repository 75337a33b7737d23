from playwright.sync_api import expect

from memadmin.access.actors import system_actor
from memadmin.access.sign_in import first_admin_link
from memadmin.audit.log import record
from memadmin.models import Owner
from tests.fixtures.cast import make_agent
from tests.fixtures.sign_in import PASSWORD, code_for


def test_from_the_first_link_to_a_second_factor(visit, check_page, live_server, settings):
    settings.PUBLIC_URL = live_server.url
    page = visit(first_admin_link(system_actor()))
    check_page(page, "first-admin")
    page.get_by_label("E-mail").fill("ada@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Create the admin").click()
    page.get_by_role("link", name="ada@example.com").click()
    check_page(page, "account")
    page.get_by_role("link", name="Set up").click()
    check_page(page, "totp")
    secret = page.locator("#totp-secret").inner_text()
    page.get_by_role("textbox").fill(code_for(secret))
    page.get_by_role("button", name="Turn on").click()
    recovery_code = page.locator(".recovery-codes li").first.inner_text()
    check_page(page, "recovery-codes")

    page = visit("/settings/staff/")
    check_page(page, "sign-in")
    page.get_by_label("E-mail").fill("ada@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_label("Code").fill(recovery_code)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Require it").click()
    expect(page.get_by_role("button", name="Make it optional")).to_be_visible()


def test_keys_staff_and_the_log(visit, check_page, admin_staff, reviewer):
    agent = make_agent(owner="acme")
    record(agent, "memory.write", owner=Owner.objects.get(), outcome="claimed", source="email")
    record(reviewer, "claim.approve", owner=Owner.objects.get())
    page = visit("/settings/agents/", admin_staff)
    page.get_by_label("Agent", exact=True).fill("billing")
    page.get_by_role("button", name="Create key").click()
    expect(page.locator("#new-key")).to_contain_text("mak_")
    check_page(page, "new-key")
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(2)
    check_page(page, "keys")

    page.get_by_role("link", name="Staff").click()
    check_page(page, "staff")
    page.get_by_role("link", name="Remy Reviewer").click()
    check_page(page, "member")
    page.get_by_role("button", name="Deactivate").click()
    expect(page.get_by_role("button", name="Reactivate")).to_be_visible()

    page.get_by_role("link", name="Audit", exact=True).click()
    check_page(page, "audit")
    page.get_by_label("Action").select_option("claim.approve")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2


def test_the_demo_has_a_way_in_for_each_role(visit, check_page, settings, auditor_staff):
    settings.DEMO, settings.DEMO_CAST = True, {"auditor": str(auditor_staff.pk)}
    page = visit("/accounts/login/")
    check_page(page, "demo")
    page.get_by_role("button", name="Enter as an auditor").click()
    expect(page.get_by_role("link", name="Aud Auditor")).to_be_visible()
