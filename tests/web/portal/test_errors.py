"""What goes wrong outside a view is still told in the portal's own words, language and colours."""

import pytest
from django.db import OperationalError
from django.test import Client

from memadmin.core.errors import Unavailable
from memadmin.privacy.portal.branding import set_branding
from memadmin.web.middleware import gates
from memadmin.web.portal import decorators


@pytest.fixture
def visitor(admin):
    set_branding(admin, name="Fernway Cycles", colour="", support_url="")
    return Client(enforce_csrf_checks=True, raise_request_exception=False, headers={"Accept-Language": "de"})


def test_an_unknown_address_and_an_expired_form(visitor):
    for response, status in ((visitor.get("/me/nothing/"), 404), (visitor.post("/me/enter/"), 403)):
        assert response.status_code == status
        assert '<html lang="de">' in response.text
        assert "Fernway Cycles" in response.text


@pytest.mark.parametrize(
    ("where", "error", "status"),
    [
        ((gates, "require_replayed"), Unavailable("Run 'memadmin ledger rebuild'."), 503),
        ((decorators, "signed_in_owner"), OperationalError("database is locked"), 503),
        ((decorators, "signed_in_owner"), KeyError("memadmin"), 500),
    ],
)
def test_a_failure_of_the_server(visitor, monkeypatch, where, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(*where, fail)
    response = visitor.get("/me/")
    assert response.status_code == status
    assert '<html lang="de">' in response.text
    assert "memadmin" not in response.text
