"""Facts under a model's untidy subjects, which the judge replaces, folds, keeps together or asks about."""

from memadmin.core.enums import Mode
from memadmin.core.sources import Source
from memadmin.demo.desk import CUSTOMERS, Desk, Scene

# The customer's position, then an earlier and a later fact, each with its subject.
_PAIRS = (
    (13, ("city", "Lives in Rotterdam"), ("address", "Now lives in Delft")),
    (6, ("health", "Is allergic to latex"), ("allergies", "The customer has a latex allergy")),
    (6, ("allergies", "Is allergic to wasp stings"), ("allergies", "Also has hay fever")),
    (
        5,
        ("pickup", "Picks up repairs on Saturdays"),
        ("preferences", "Picks up repairs on Thursday evenings"),
    ),
    (11, ("saddle", "Prefers a leather saddle"), ("preferences", "Now prefers a gel saddle")),
    (12, ("work", "Works night shifts"), ("schedule", "Works early shifts")),
)


def scenes(desk: Desk) -> list[Scene]:
    return [_two_chats(desk, number) for number in range(len(_PAIRS))]


def _two_chats(desk: Desk, number: int) -> Scene:
    position, *facts = _PAIRS[number]
    for days_ago, (subject, text) in zip((41 - number * 3.1, 0.15 + number * 0.01), facts, strict=True):
        yield days_ago
        run = f"chat-{2900 + number * 100 - round(days_ago)}"
        source = Source("user", ref=run)
        desk.write(desk.chat, CUSTOMERS[position].id, text, source, subject=subject, run=run, mode=Mode.AUTO)
