import pytest
from django.test import Client

from memadmin.access.actors import system_actor
from memadmin.access.api_keys import revoke_key
from memadmin.models import ApiKey, Owner

GOOD = {"owner": "ana", "text": "Has a dog", "source": {"type": "user"}}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def assert_problem(response, status, code, named):
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert (response.json()["code"], response.json()["status"]) == (code, status)
    assert named in response.json()["detail"]
    assert not Owner.objects.exists()


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"owner": None}, "'owner' is missing"),
        ({"owner": ""}, "'owner' is empty"),
        ({"owner": 7}, "'owner'"),
        ({"owner": "a" * 256}, "255"),
        ({"owner": "a\x00"}, "NUL"),
        ({"text": " \n"}, "'text' is empty"),
        ({"text": "a" * 8001}, "8,000"),
        ({"text": "a\x00b"}, "NUL"),
        ({"text": "a\ud800"}, "'text'"),
        ({"subject": "a" * 256}, "'subject'"),
        ({"run": "a\x00"}, "'run'"),
        ({"evidence": "a" * 8001}, "'evidence'"),
        ({"txet": "a"}, "'txet' is not a field"),
        ({"source": {}}, "'source.type' is missing"),
        ({"source": {"type": "E-Mail"}}, "'source.type'"),
        ({"source": {"type": "user\n"}}, "'source.type'"),
        ({"source": {"type": "user", "trusted": True}}, "'source.trusted'"),
        ({"kind": "fact"}, "semantic"),
        ({"kind": "working"}, "'task'"),
        ({"observed_at": "2999-01-01T00:00:00Z"}, "five minutes"),
        ({"observed_at": "2026-01-01T00:00:00"}, "timezone"),
        ({"observed_at": "0001-01-01T00:00:00+14:00"}, "year"),
        ({"observed_at": 5}, "RFC 3339"),
        ({"expires_at": "2001-01-01T00:00:00Z"}, "past"),
        ({"metadata": nested(9)}, "8 levels"),
        ({"metadata": {"a": "é" * 4100}}, "8 KiB"),
        ({"metadata": {"a\x00": 1}}, "NUL"),
        ({"metadata": {"a": ["\ud800"]}}, "surrogate"),
        ({"metadata": {"a": float("nan")}}, "NaN"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_stored(api, fields, named):
    assert_problem(api.post("/memories", **{**GOOD, **fields}), 422, "invalid", named)


def test_the_limits_themselves_pass(api):
    assert api.write("a" * 8000, owner="o" * 255, subject="ﷺ" * 255, metadata=nested(8)).status_code == 201


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"{", "line 1"),
        (b"", "JSON object"),
        (b"[]", "JSON object"),
        (b'{"a": "\xff"}', "UTF-8"),
        (b"[" * 99999, "deep"),
        (b"[" + b"{}," * 100_000 + b"0]", "100,000"),
        (b'["\\"' + b"{" * 100_001 + b'"]', "JSON object"),
        (b"\xef\xbb\xbf[]", "JSON object"),
        (('["∀",' + "{}," * 100_001 + "0]").encode("utf-16"), "UTF-8"),
    ],
    ids=range(9),
)
def test_a_malformed_body(api, body, named):
    assert_problem(api.client.post("/api/v1/memories", body, "application/json"), 422, "invalid", named)


def test_a_body_past_the_limit(api):
    assert_problem(api.write("a" * 4 * 1024 * 1024), 413, "too_large", "4 MiB")


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("limit=201", "200"),
        ("limit=x", "'limit'"),
        ("cursor=é", "'cursor'"),
        ("staus=all", "'staus'"),
        ("owner=b", "once"),
    ],
)
def test_a_bad_query(api, query, named):
    assert_problem(api.client.get(f"/api/v1/memories?owner=ana&{query}"), 422, "invalid", named)


def test_unknown_calls_methods_and_ids(api):
    assert_problem(api.get("/memory"), 404, "not_found", "/api/v1/docs")
    assert_problem(api.put("/recall"), 405, "method_not_allowed", "POST")
    assert_problem(api.get("/memories/1", owner="ana"), 404, "not_found", "no such memory")


def test_keys_are_hashed_and_checked_on_every_request(api):
    assert api.secret not in str(ApiKey.objects.values().get())
    assert_problem(Client().get("/api/v1/context?owner=ana"), 401, "unauthorized", "Bearer")
    assert api.get("/context", owner="ana").status_code == 200
    revoke_key(system_actor(), api.key.pk)
    assert_problem(api.get("/context", owner="ana"), 401, "unauthorized", "revoked")


def test_the_schema_describes_problems(client, db):
    replies = client.get("/api/v1/openapi.json").json()["paths"]["/api/v1/memories"]["post"]["responses"]
    assert set(replies) == {"200", "201", "202", "default"}
    assert "application/problem+json" in replies["default"]["content"]
