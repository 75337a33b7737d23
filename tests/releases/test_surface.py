"""A program written against a release keeps working: nothing that it could use has gone or changed."""

import argparse
import json
from pathlib import Path

import pytest

from tests.releases.surface import Surface, breaks, read_surface

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/data.zip"))


@pytest.fixture(scope="module")
def today():
    return read_surface()


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_nothing_released_is_broken(today, release):
    found = breaks(json.loads((release / "surface.json").read_text()), today)
    assert not found, "\n".join(found)


def api(takes=("text",), requires=(), kinds=("fact",), gives=("id",), states=("active",)):
    request = {field: {"type": "string"} for field in takes} | {"kind": {"enum": list(kinds)}}
    reply = {field: {"type": "string"} for field in gives}
    reply["states"] = {"type": "array", "items": {"anyOf": [{"$ref": "#/State"}, {"type": "null"}]}}
    operation = {
        "operationId": "write",
        "tags": [],
        "parameters": [],
        "requestBody": {"content": {"json": {"schema": {"properties": request, "required": requires}}}},
        "responses": {"200": {"content": {"json": {"schema": {"properties": reply}}}}},
    }
    surface = Surface()
    surface.add_api(
        {"paths": {"/m": {"post": operation}}, "components": {"schemas": {"State": {"enum": list(states)}}}}
    )
    return surface.as_json()


def command(**flags):
    parser = argparse.ArgumentParser()
    subparser = parser.add_subparsers().add_parser("add")
    for flag, required in flags.items():
        subparser.add_argument(f"--{flag}", required=required)
    surface = Surface()
    surface.add_command("key", parser)
    return surface.as_json()


def function(implementation):
    surface = Surface()
    surface.add_python("f", implementation)
    return surface.as_json()


@pytest.mark.parametrize(
    ("released", "changed", "reported"),
    [
        (api(), api(takes=()), "Gone: api POST /m takes body.text as string"),
        (api(), api(kinds=["note"]), 'Gone: api POST /m takes body.kind as "fact"'),
        (api(), api(requires=["text"]), "New: api POST /m takes body requires text"),
        (api(), api(gives=()), "Gone: api POST /m gives 200 body.id"),
        (api(), api(states=["active", "held"]), 'New: api POST /m gives 200 body.states[] can be "held"'),
        (command(owner=False), command(), "Gone: key add takes --owner"),
        (command(owner=False), command(owner=True), "New: key add requires --owner"),
        (function(lambda a: 0), function(lambda *, a: 0), "Gone: f takes a at position 0"),
        (function(lambda a: 0), function(lambda a, b: 0), "New: f requires b"),
    ],
)
def test_a_break_is_reported(released, changed, reported):
    assert breaks(released, changed) == [reported]


@pytest.mark.parametrize(
    ("released", "changed"),
    [
        (api(), api(takes=["text", "run"], kinds=["fact", "note"], gives=["id", "url"])),
        (api(requires=["text"]), api()),
        (command(owner=True), command(owner=False, json=False)),
        (function(lambda a: 0), function(lambda a=1, b=2: 0)),
    ],
)
def test_an_addition_is_no_break(released, changed):
    assert released != changed
    assert breaks(released, changed) == []
