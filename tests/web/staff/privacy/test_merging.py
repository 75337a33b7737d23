from playwright.sync_api import expect

from memadmin.access.lookups import find_owner
from tests.fixtures.api import Api
from tests.fixtures.merging import active


def test_staff_merge_two_customers_and_split_them_again(visit, check_page, api):
    for name, town in (("zd_4411", "Oslo"), ("cus_9001", "Bergen")):
        api.stored(f"Lives in {town}", owner=name, subject="home town")
        api.stored("Allergic to latex", owner=name)
        api.put("/owners", owner=name, email="ana@example.com")
    Api(owner="zd_4411")
    page = visit(f"/owners/{find_owner('cus_9001').pk}/", "admin")
    page.get_by_role("link", name="Is it one person?").click()
    page.get_by_role("link", name="Merge…").click()
    expect(page.get_by_role("heading", name="Are these one person?")).to_be_visible()
    check_page(page, "merge")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.get_by_text("Suspended by a merge")).to_be_visible()
    check_page(page, "ids")

    api.stored("Has a cat", owner="zd_4411")
    page.get_by_role("link", name="Split off…").click()
    expect(page.get_by_role("checkbox")).to_be_checked()
    check_page(page, "split")
    page.get_by_role("button", name="Split off").click()
    expect(page.get_by_role("heading", name="zd_4411")).to_be_visible()
    assert active("zd_4411") == ["Allergic to latex", "Has a cat", "Lives in Oslo"]
