"""She said e-mail in a chat. Now an e-mail says SMS, and somebody has to decide."""

from memadmin.agent import reading
from memadmin.core.sources import Source
from memadmin.demo.customers import CUSTOMERS
from memadmin.demo.desk import Desk, Scene


def scenes(desk: Desk) -> list[Scene]:
    return [_story(desk)]


def _story(desk: Desk) -> Scene:
    maya, subject = CUSTOMERS[0], "contact channel"
    for days_ago, text, run in (
        (55.0, "Prefers a phone call", "chat-3107"),
        (38.0, "Prefers email", "chat-3544"),
    ):
        yield days_ago
        desk.write(desk.chat, maya.id, text, Source("user", ref=run), subject=subject, run=run)
    for days_ago, number, quote in (
        (3.2, 48211, "I hardly open my inbox these days. A text message gets to me much faster."),
        (1.1, 48390, "As I said last time, texts are best for me."),
    ):
        yield days_ago
        source = Source("email", f"msg-{number}", maya.email, f"https://helpdesk.example/tickets/{number}")
        desk.write(
            desk.inbox, maya.id, "Prefers SMS", source, subject=subject, evidence=quote, run=f"mail-{number}"
        )
    yield 0.3
    reading.recall(desk.chat, maya.id, "How does she want to be contacted?", run="chat-3920")
