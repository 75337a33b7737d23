from datetime import timedelta

import pytest
import time_machine
from django.test import Client

from memadmin.privacy.owner_details import set_details
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.claims.reword import Rewording
from memadmin.store.change import owner_transaction
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.undo import undo_transitions
from tests.fixtures.memories import remember
from tests.fixtures.portal import sign_in_owner

KEPT = "our team decided to keep it"


@pytest.fixture
def address(portal, host, preference, settings):
    settings.EMAIL_ENABLED = True
    set_details(host, "ana", email="ana@example.com")
    address = f"/me/memories/{preference.pk}/"
    portal.post(f"{address}dispute/", {"reason": "Niemals"}, headers={"Accept-Language": "de"})
    return address


@pytest.fixture
def decide(address, reviewer, preference, django_capture_on_commit_callbacks):
    def run(decision, memory=preference, **more):
        memory.refresh_from_db()
        with django_capture_on_commit_callbacks(execute=True):
            return decision(reviewer, memory.pk, seen=get_claim_impact(memory, reviewer.now()).stamp, **more)

    return run


def test_the_customer_is_told_in_their_language_and_without_the_text(portal, address, decide, mailoutbox):
    assert KEPT not in portal.get("/me/").text
    decide(approve_claim)
    assert KEPT in portal.get("/me/").text
    assert KEPT in portal.get(address).text
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["ana@example.com"], "Wir haben Ihre Meldung geprüft")
    assert [word for word in ("Prefers", "contact channel", "Niemals", "token") if word in mail.body] == []


@pytest.mark.parametrize("subject", [None, "another subject"])
def test_the_customer_is_told_when_it_is_kept_in_other_words(portal, decide, mailoutbox, subject):
    kept = decide(approve_claim, rewording=Rewording("Prefers email at work", subject)).memory
    for path in ("/me/", f"/me/memories/{kept.pk}/"):
        assert f"{KEPT} in these words" in portal.get(path).text
    [mail] = mailoutbox
    assert "in geänderter Fassung" in mail.body


def test_a_version_that_inherits_the_dispute_shows_its_reason_and_is_reported(
    portal, decide, host, screen, mailoutbox
):
    later = remember(host, "Prefers post", "system", subject="contact channel").memory
    assert "Niemals" in screen.get(f"/claims/{later.pk}/").text
    decide(approve_claim, later)
    assert (f"{KEPT} in these words" in portal.get("/me/").text, len(mailoutbox)) == (True, 1)


def test_after_a_month_only_the_memorys_page_says_so(address, decide, host, preference):
    decide(approve_claim)
    with time_machine.travel(host.now() + timedelta(days=31)):
        later = sign_in_owner(Client(), preference.owner)
        assert (KEPT in later.get("/me/").text, KEPT in later.get(address).text) == (False, True)


def test_an_undone_decision_is_not_shown(portal, address, decide, reviewer):
    operation = decide(approve_claim).operation
    with owner_transaction(reviewer, "ana", "operation.undo") as change:
        undo_transitions(change, operation)
    portal.post(f"{address}undispute/")
    assert KEPT not in portal.get(address).text


def test_an_upheld_dispute_is_not_called_turned_down(portal, address, decide, mailoutbox):
    decide(reject_claim)
    assert (KEPT in portal.get(address).text, mailoutbox) == (False, [])


def test_a_mail_server_that_is_down_does_not_stop_the_decision(portal, decide, monkeypatch, caplog):
    def refuse(message):
        raise ConnectionRefusedError

    monkeypatch.setattr("django.core.mail.EmailMessage.send", refuse)
    decide(approve_claim)
    assert KEPT in portal.get("/me/").text
    assert "was not told" in caplog.text
