"""The table of every route, method and actor: a module for each area, each with `ROWS`.

A row names a route, a method, and the actors who may use it. Every other actor must be turned away
with nothing changed, and every method that no row lists must be refused for everyone.
"""

from collections.abc import Callable
from dataclasses import dataclass

ADMIN = frozenset({"admin"})
REVIEWERS = ADMIN | {"reviewer"}
STAFF = REVIEWERS | {"auditor"}  # Those who see the whole dashboard.
HANDLERS = ADMIN | {"privacy"}
EXPORTERS = REVIEWERS | HANDLERS
ALL_STAFF = STAFF | HANDLERS
OWNER = frozenset({"owner"})  # Signed in to the portal as `world.owner`.
# Keys that have one scope each.
READ, WRITE, VOUCH, PRIVACY = (frozenset({f"key:{scope}"}) for scope in ("read", "write", "vouch", "privacy"))
KEYS = READ | WRITE | VOUCH | PRIVACY
# The personal tokens of each role.
DECIDING_TOKENS = frozenset(f"token:{role}" for role in REVIEWERS)
TOKENS = DECIDING_TOKENS | {"token:auditor"}
ANYONE = ALL_STAFF | OWNER | KEYS | TOKENS | {"token:privacy", "stranger"}


@dataclass(frozen=True)
class Row:
    # The URL name. An API call's is "api:" and its view's name.
    route: str
    method: str
    allowed: frozenset
    # Each takes the `World` of tests/guarantees/world.py: the URL's arguments, and the form, query or JSON.
    kwargs: Callable = lambda world: {}
    data: Callable = lambda world: {}
