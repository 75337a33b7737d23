"""Staff mend what is wrong: a correction from a phone call, and a faulty address feed that is revoked."""

from memadmin.agent import reading
from memadmin.core.sources import Source
from memadmin.demo.customers import CUSTOMERS
from memadmin.demo.desk import Desk, Scene
from memadmin.review import memories, revoking
from memadmin.review.sources import By, get_origin

_POINT = "pick-up point"
_POINTS = {
    1: "Collects parcels at the kiosk on Lidická",
    5: "Collects parcels at the harbour locker",
    7: "Collects parcels at the Ruzafa shop",
}


def scenes(desk: Desk) -> list[Scene]:
    return [_corrected_on_the_phone(desk), _faulty_feed(desk)]


def _corrected_on_the_phone(desk: Desk) -> Scene:
    maya, subject = CUSTOMERS[0].id, "delivery access"
    yield 33
    heard = desk.write(
        desk.chat, maya, "Lives on the first floor; there is a lift", subject=subject, run="chat-3602"
    )
    yield 21
    reading.load_context(desk.chat, maya, run="chat-3731")
    reading.recall(desk.chat, maya, "delivery to her floor", run="chat-3731")
    yield 20.5
    statement = memories.Statement(
        text="Lives on the fourth floor; there is no lift",
        subject=subject,
        evidence="She rang after the courier left the box downstairs. She moved within the building.",
        ref="ticket-47102",
    )
    corrected = memories.correct(desk.reviewer, heard.pk, statement)
    yield 20.49
    memories.set_pinned(desk.reviewer, corrected.written.memory.pk, True)


def _faulty_feed(desk: Desk) -> Scene:
    yield 41
    for customer, text in _POINTS.items():
        desk.write(desk.chat, CUSTOMERS[customer].id, text, subject=_POINT)
    yield 16
    feed = Source("system", "carrier-sync-0412", "feed@parcelnet.example")
    wrong = [
        desk.write(
            desk.chat, CUSTOMERS[customer].id, "Collects parcels at the test depot", feed, subject=_POINT
        )
        for customer in _POINTS
    ]
    yield 15.5
    reading.recall(desk.chat, CUSTOMERS[5].id, "Where does he collect parcels?", run="chat-3770")
    yield 15.2
    revoking.revoke(desk.colleague, get_origin(desk.colleague, By.REF, wrong[0].pk))
