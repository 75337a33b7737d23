from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.access.staff import set_active
from memadmin.core.errors import Unavailable
from memadmin.operations.mail import send_digests
from memadmin.privacy.requests import log_request
from tests.fixtures.memories import remember

pytestmark = pytest.mark.usefixtures("admin_staff", "reviewer_staff", "auditor_staff")


def in_days(days):
    return acting_at(system_actor(), timezone.now() + timedelta(days=days))


def subjects(inbox):
    return {message["To"]: message["Subject"] for message in inbox}


def test_241_claims_that_wait_are_reported_each_day_with_no_personal_text(smtp_inbox, agent):
    for number in range(241):
        remember(agent, f"Ordered marker {number}", "email", owner=f"customer-{number % 7}")
    assert [send_digests(in_days(days)) for days in (1.9, 2.1, 2.9, 21.1)] == [0, 2, 0, 2]
    expected = "Waiting in memadmin: 241 claims wait"
    assert subjects(smtp_inbox) == {"ada@example.com": expected, "remy@example.com": expected}
    body = smtp_inbox[-1].get_content()
    assert ("waited 3 weeks" in body, "/claims/" in body) == (True, True)
    assert ("marker" in body, "customer" in body) == (False, False)


def test_only_admins_hear_of_proposals_and_requests(smtp_inbox, api, reviewer):
    api.post("/proposals", source={"type": "user"}, reason="Asked for", append="Be brief.")
    remember(reviewer, "Prefers email"), log_request(reviewer, "ana")
    send_digests(in_days(3))
    assert subjects(smtp_inbox) == {"ada@example.com": "Waiting in memadmin: 1 rule proposal waits"}
    send_digests(in_days(26))
    assert "1 deletion request is due" in smtp_inbox[-1]["Subject"]
    send_digests(in_days(40))
    assert "Late already: 1" in smtp_inbox[-1].get_content()
    assert len(smtp_inbox) == 3


def test_a_refused_digest_fails_the_job_and_only_it_is_sent_again(smtp_inbox, agent):
    remember(agent, "Prefers SMS", "email")
    smtp_inbox.refused = ["ada@example.com"]
    with pytest.raises(Unavailable, match="1 of the digests"):
        send_digests(in_days(3))
    smtp_inbox.refused = []
    send_digests(in_days(3))
    assert [message["To"] for message in smtp_inbox] == ["remy@example.com", "ada@example.com"]


def test_deactivated_staff_are_not_told_and_zero_turns_it_off(smtp_inbox, agent, reviewer_staff, settings):
    remember(agent, "Prefers SMS", "email")
    set_active(system_actor(), reviewer_staff.pk, False)
    assert send_digests(in_days(3)) == 1
    settings.DIGEST_AFTER_HOURS = 0
    assert send_digests(in_days(5)) == 0
