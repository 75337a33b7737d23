from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from werkzeug import Response

from memadmin.access.actors import acting_at, system_actor
from memadmin.core.errors import Unavailable
from memadmin.operations.chat import post_summary_if_due, summary_text
from memadmin.operations.digest import DigestItem
from tests.fixtures.conflicts import ask
from tests.fixtures.listeners import http_server
from tests.fixtures.memories import remember
from tests.fixtures.screens import days_ago


class Channel(list):
    status = 200

    def answer(self, request):
        self.append(request.get_json())
        return Response("ok", self.status, {"Location": "/elsewhere"})


@pytest.fixture
def channel(settings, db):
    received = Channel()
    with http_server(lambda request: received.answer(request)) as address:
        settings.SLACK_URL, settings.PUBLIC_URL = f"{address}/services/hunter2", "https://memory.example.com"
        yield received


def tomorrow_at(hour):
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return acting_at(system_actor(), midnight + timedelta(days=1, hours=hour))


def test_the_summary_has_counts_and_links_and_nothing_personal(channel, host):
    for number in range(3):
        remember(host, f"<!channel> marker {number}", "email", owner="marker", subject=f"marker {number}")
    ask(host, "Lives in marker", "Has a flat by marker", owner="marker")
    assert post_summary_if_due(system_actor())
    [message] = channel
    assert "<https://memory.example.com/claims/|3 claims wait>" in message["text"]
    assert "<https://memory.example.com/questions/|1 question waits>" in message["text"]
    assert "marker" not in str(message)


def test_it_is_posted_once_after_each_set_hour_and_only_while_something_waits(channel, host, settings):
    settings.SLACK_HOURS = [8, 14]
    assert not post_summary_if_due(tomorrow_at(8))
    remember(host, "Likes tea", "email")
    hours = (8.1, 8.2, 13.9, 14, 23, 31.9, 32)
    assert [hour for hour in hours if post_summary_if_due(tomorrow_at(hour))] == [8.1, 14, 32]
    assert len(channel) == 3


@pytest.mark.parametrize("status", [404, 429, 307])
def test_a_refusal_names_the_status_but_not_the_address_and_is_tried_again(channel, host, status):
    remember(host, "Likes tea", "email")
    channel.status = status
    with pytest.raises(Unavailable, match=f"HTTP {status}") as refusal:
        post_summary_if_due(system_actor())
    assert ("hunter2" in str(refusal.value), len(channel)) == (False, 1)
    channel.status = 200
    assert post_summary_if_due(system_actor())


def test_slacks_control_characters_are_escaped():
    item = DigestItem("<!here> & co's", "a > b", "https://example.com/?a=1&b=|", for_reviewers=True)
    line = "• <https://example.com/?a=1&amp;b=%7C|&lt;!here&gt; &amp; co's>. a &gt; b"
    assert summary_text([item]).splitlines()[1] == line


def test_the_command_tries_the_address_even_when_nothing_waits(channel, settings):
    call_command("webhooks", "summary")
    assert "Nothing waits" in channel[0]["text"]
    settings.SLACK_URL = ""
    with pytest.raises(CommandError, match="MEMADMIN_SLACK_URL"):
        call_command("webhooks", "summary")


def test_the_summary_says_whether_the_team_keeps_up(channel, host):
    remember(days_ago(host, 3), "Likes tea", "email")
    post_summary_if_due(system_actor())
    assert "|0% of the week’s claims were decided within 48 h>. The target is 90%." in channel[0]["text"]
