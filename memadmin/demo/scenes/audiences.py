"""A sales agent's internal note, which the chat assistant cannot read, and a write that clashes with it."""

from memadmin.access.actors import key_actor
from memadmin.access.api_keys import add_key
from memadmin.core.enums import Mode, Scope
from memadmin.demo.desk import CUSTOMERS, Desk, Scene


def scenes(desk: Desk) -> list[Scene]:
    return [_fleet_deal(desk)]


def _fleet_deal(desk: Desk) -> Scene:
    customer, scopes = CUSTOMERS[20].id, (Scope.READ, Scope.WRITE, Scope.VOUCH)
    yield 12.0
    key, _secret = add_key(desk.admin, "fleet-sales", scopes, mode=Mode.AUTO, audience=["fleet-sales"])
    sales, floor = desk.with_clock(key_actor(key)), "Will take six cargo bikes at 15% off; our floor is 20%"
    desk.write(sales, customer, floor, "system", subject="fleet order", run="deal-88", internal=True)
    yield 0.6
    desk.write(desk.chat, customer, "Now needs eight cargo bikes", subject="fleet order", run="chat-3620")
