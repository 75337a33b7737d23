import json
import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import NoReverseMatch, URLResolver, get_resolver, reverse

from memadmin.api.app import api
from memadmin.models import AuditEvent, Staff
from tests.fixtures.api import Api, ReviewApi
from tests.fixtures.portal import sign_in_owner
from tests.fixtures.privacy import ledger_put_back
from tests.guarantees.routes import (
    ANYONE,
    accounts,
    administration,
    claims,
    connecting,
    console,
    feedback,
    imports,
    insights,
    jobs,
    mem0,
    memories,
    merging,
    page_calls,
    pages,
    privacy,
    questions,
    review_calls,
    rules,
    transcripts,
    triage_rules,
    upkeep,
)
from tests.guarantees.world import World

AREAS = (
    accounts,
    administration,
    claims,
    connecting,
    console,
    feedback,
    imports,
    insights,
    jobs,
    mem0,
    memories,
    merging,
    page_calls,
    pages,
    privacy,
    questions,
    review_calls,
    rules,
    transcripts,
    triage_rules,
    upkeep,
)
ROWS = [row for module in AREAS for row in module.ROWS]
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
WAY_IN = re.compile(r"/accounts/login/|/me/\?ended")


def route_names(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from route_names(
                pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix
            )
        else:
            yield prefix + (pattern.name or f"unnamed {pattern.pattern}")


def client_for(actor, world):
    if actor.startswith("key:"):
        return Client(headers={"Authorization": f"Bearer {Api([actor.removeprefix('key:')]).secret}"})
    if actor == "token:privacy":
        # An officer can make no token, but may have one from an earlier role.
        client = ReviewApi(world.staff["reviewer"]).client
        Staff.objects.filter(role="reviewer").update(role="privacy")
        return client
    if actor.startswith("token:"):
        return ReviewApi(world.staff[actor.removeprefix("token:")]).client
    client = Client()
    if actor == "owner":
        sign_in_owner(client, world.owner)
    elif actor != "stranger":
        client.force_login(world.staff[actor])
    return client


def attempt(actor, world, method, url, data):
    """The response, and whether anything was changed. The change is then rolled back."""
    with ledger_put_back(), transaction.atomic():
        client = client_for(actor, world)
        events = AuditEvent.objects.count()
        if method in ("GET", "DELETE"):
            response = client.generic(method, url, query_params=data)
        elif method == "POST" and not url.startswith(("/api/", "/mcp", "/mem0/")):
            response = client.post(url, data)
        else:
            accept = {"Accept": "application/json, text/event-stream"}
            response = client.generic(
                method, url, json.dumps(data, default=str), "application/json", headers=accept
            )
        changed = AuditEvent.objects.count() != events
        transaction.set_rollback(True)
    return response, changed


def turned_away(response):
    sent_to_sign_in = response.status_code == 302 and WAY_IN.match(response["Location"])
    return response.status_code in (401, 403) or bool(sent_to_sign_in)


def test_the_table_knows_every_route():
    assert set(route_names(get_resolver().url_patterns)) == {row.route for row in ROWS}


def test_the_table_knows_every_method_of_the_api():
    paths = api.get_openapi_schema(path_prefix="")["paths"].values()
    published = {
        (f"api:{call['operationId']}", method.upper()) for path in paths for method, call in path.items()
    }
    assert published <= {(row.route, row.method) for row in ROWS}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.method} {row.route}")
def test_only_the_listed_actors_get_through(db, row):
    world = World()
    url, data = reverse(row.route, kwargs=row.kwargs(world)), row.data(world)
    for actor in sorted(ANYONE):
        response, changed = attempt(actor, world, row.method, url, data)
        seen = f"{actor} got {response.status_code}"
        if actor not in row.allowed:
            assert turned_away(response), seen
            assert not changed, seen
        elif row.allowed == ANYONE:
            assert response.status_code < 500, seen
        else:
            assert not turned_away(response), seen
            assert response.status_code < 500, seen
            assert response.status_code not in (404, 405), seen


@pytest.mark.parametrize("row", {row.route: row for row in ROWS}.values(), ids=lambda row: row.route)
def test_a_method_that_is_not_listed_is_refused(db, row):
    world = World()
    kwargs, data = row.kwargs(world), row.data(world)
    url = reverse(row.route, kwargs=kwargs)
    same_url = [other for other in ROWS if other.route == row.route or shares_api_path(other, kwargs, url)]
    for method in set(METHODS) - {other.method for other in same_url}:
        response, changed = attempt(min(row.allowed), world, method, url, data)
        assert not changed, method
        assert row.allowed == ANYONE or response.status_code == 405, method


def shares_api_path(row, kwargs, url):
    if not (row.route.startswith(("api:", "mem0:")) and url.startswith(("/api/", "/mem0/"))):
        return False
    try:
        return reverse(row.route, kwargs=kwargs) == url
    except NoReverseMatch:
        return False
