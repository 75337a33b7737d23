"""Staff and customers see times, and type dates, in their own zone."""

from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from memadmin.access.actors import acting_at
from memadmin.models import Erasure
from tests.fixtures.memories import remember
from tests.fixtures.portal import sign_in_owner

DAY = timezone.now().date() - timedelta(days=5)
NEXT_DAY = DAY + timedelta(days=1)
EVENING = datetime.combine(DAY, time(20), UTC)


def words(day):
    return f"{day.day} {day:%B %Y}"


@pytest.fixture
def memory(host):
    return remember(acting_at(host, EVENING), "Owns a bike", "email").memory


@pytest.mark.parametrize(
    ("zone", "day"), [("Asia/Calcutta", NEXT_DAY), ("America/Lima", DAY), ("../Mars", DAY), ("Asia", DAY)]
)
def test_each_screen_puts_a_write_on_the_viewers_day(client, reviewer_staff, memory, zone, day):
    client.force_login(reviewer_staff)
    client.cookies["memadmin_zone"] = zone
    owner = f"/owners/{memory.owner_id}/"
    assert f"{words(day)}</h2>" in client.get(f"{owner}timeline/").text
    listed = [
        len(client.get(owner, {"as_of": on}).context["table"].records) for on in (day - timedelta(1), day)
    ]
    assert listed == [0, 1]
    assert [each.date for each in client.get("/").context["trend"].days if each.arrived] == [day]
    sign_in_owner(client, memory.owner)
    assert words(day) in client.get("/me/").text


@pytest.mark.parametrize("zone", ["Pacific/Auckland", "America/Los_Angeles"])
def test_the_day_of_a_request_is_shown_as_it_was_typed(client, admin_staff, memory, zone):
    client.force_login(admin_staff)
    client.cookies["memadmin_zone"] = zone
    page = client.post("/requests/new/", {"owner": "ana", "received": DAY}, follow=True)
    assert f"Asked</dt><dd>{words(DAY)}" in page.text
    assert Erasure.objects.get().requested_at.date() == DAY


@pytest.mark.django_db(transaction=True)
def test_the_browser_gives_its_zone_from_the_first_page(visit, memory):
    page = visit(f"/owners/{memory.owner_id}/timeline/", "reviewer", timezone_id="Asia/Tokyo")
    expect(page.locator(".timeline-day h2")).to_contain_text(words(NEXT_DAY))
