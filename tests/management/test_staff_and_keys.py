import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.fixtures.sign_in import is_signed_in


def run(*args):
    output = StringIO()
    call_command(*args, stdout=output, stderr=StringIO())
    return output.getvalue()


def test_staff_from_the_command_line(client, db):
    run("user", "add", "Ada@example.com", "--role", "reviewer")
    [link] = run("user", "link", "ada@EXAMPLE.com").splitlines()
    client.post(link)
    assert is_signed_in(client)
    run("user", "role", "ada@example.com", "auditor"), run("user", "deactivate", "ada@example.com")
    assert not is_signed_in(client)
    [listed] = json.loads(run("user", "list", "--json"))["staff"]
    assert (listed["role"], listed["is_active"]) == ("auditor", False)
    with pytest.raises(CommandError, match="Reactivate"):
        run("user", "link", "ada@example.com")


def test_a_key_works_until_the_request_after_it_is_revoked(client, db):
    [secret] = run("key", "add", "support", "--scopes", "read", "--owner", "ana").splitlines()

    def status():
        return client.get("/api/v1/context", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert status() == 200
    [listed] = json.loads(run("key", "list", "--json"))["keys"]
    assert (listed["scopes"], listed["owner"], bool(listed["last_used_at"])) == (["read"], "ana", True)
    run("key", "revoke", listed["id"])
    assert status() == 401


@pytest.mark.parametrize(
    ("scopes", "cause"), [("read,admin", "'admin' is not a scope"), ("", "at least one")]
)
def test_bad_scopes_are_named(db, scopes, cause):
    with pytest.raises(CommandError, match=cause):
        run("key", "add", "support", "--scopes", scopes)
