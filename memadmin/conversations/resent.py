"""Tells the messages that were sent before from the new ones.

Hosts send the whole history each time, a sliding window of it, or only the latest turns, and may edit or trim it.
So a call is lined up with its run's earlier messages: a second "Yes" in a new place is a new message.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memadmin.agent.transcripts import Event
from memadmin.conversations.messages import CUSTOMER, SYSTEM
from memadmin.core.text.alignment import align
from memadmin.models import MessageLog, Owner, Run
from memadmin.models.agents import UNNAMED_RUN
from memadmin.models.base import new_id
from memadmin.models.owners import owner_known_as
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.runs import open_run

_LOGGED_MESSAGES = 10_000
_RECENT_UNNAMED_RUNS = 200
# A customer's message of this length is not said twice by chance.
_DISTINCT_CHARS = 24
# No retry comes later than this.
_RETRY_WINDOW = timedelta(hours=1)


@dataclass(frozen=True, slots=True, eq=False)
class Message:
    event: Event
    digest: str

    @classmethod
    def of(cls, owner_id: str, event: Event) -> "Message":
        return cls(event, fingerprints.keyed("message", owner_id, event.role, event.text.strip()))

    @property
    def is_system(self) -> bool:
        """These change from call to call and stay at the top, so they have no place in the order."""
        return self.event.role == SYSTEM


def sent_digests(owner_id: str, agent_id: int | None, run: str | None) -> set[str]:
    """Of the run's log or, with no name, the latest. It needs no lock, and only says what is surely new."""
    logs = MessageLog.objects.filter(owner=owner_known_as(owner_id), run__agent=agent_id)
    log = (logs.filter(run__name=run) if run else logs).order_by("-sent_at").first()
    return {*log.digests, *log.system_digests} if log else set()


def take_new(
    change: Change, run: str | None, task: str, messages: Sequence[Message], *, dated: bool
) -> tuple[Run, list[Message]]:
    """The run that the messages belong to, and those that it has not had. They are logged as sent."""
    turns = [message for message in messages if not message.is_system]
    logs = MessageLog.objects.filter(owner=change.owner, run__agent=change.actor.agent_id)
    logs = logs.filter(run__name=run) if run else logs.filter(run__name__startswith=UNNAMED_RUN)
    recent = list(logs.select_related("run").order_by("-sent_at")[:_RECENT_UNNAMED_RUNS])
    if change.owner.linked_ids:
        _know_under_any_id(change.owner, recent, messages)
    log, known = max(
        ((each, _find_again(each.digests, turns)) for each in recent),
        key=lambda found: len(found[1]),
        default=(None, {}),
    )
    if log and known and not dated and _is_said_anew(log, known, turns, change.now, log is recent[0]):
        known = {}
    if log is None or not (run or known):
        opened = open_run(change, run or f"{UNNAMED_RUN}{new_id().hex[-12:]}", task)
        log = MessageLog(owner=change.owner, run=opened)
    else:
        opened = open_run(change, log.run.name, task)
    assert opened is not None
    new, systems = [], dict.fromkeys(log.system_digests)
    for message in messages:
        if message.is_system and message.digest not in systems:
            systems[message.digest] = None
            new.append(message)
        elif not message.is_system and message not in known:
            log.turns.append([message.digest, int(change.now.timestamp())])
            new.append(message)
    log.turns, log.system_digests = log.turns[-_LOGGED_MESSAGES:], [*systems][-_LOGGED_MESSAGES:]
    log.sent_at = change.now if new or not log.sent_at else log.sent_at
    log.save()
    return opened, new


def _know_under_any_id(owner: Owner, logs: list[MessageLog], messages: Sequence[Message]) -> None:
    """A visitor who signs in goes on with one conversation, whose hashes were made with their earlier id."""
    others = [each for each in owner.external_ids if each != owner.called]
    same = {Message.of(each, message.event).digest: message.digest for each in others for message in messages}
    for log in logs:
        log.turns = [[same.get(digest, digest), at] for digest, at in log.turns]
        log.system_digests = [same.get(digest, digest) for digest in log.system_digests]


def _find_again(earlier: list[str], turns: list[Message]) -> dict[Message, int]:
    """The messages that are among the earlier ones, each with its place there."""
    digests = [turn.digest for turn in turns]
    if set(earlier).isdisjoint(digests):
        return {}
    overlap = _overlap(earlier, digests)
    continued = {turn: len(earlier) - overlap + number for number, turn in enumerate(turns[:overlap])}
    if overlap in (len(earlier), len(turns)):
        return continued
    blocks = [block for block in align(earlier, digests) if block.same]
    # A short message that matches alone, with only new ones after it, is chance: "Yes", or "Anything else?".
    while blocks and len(blocks[-1].new) == 1 and len(turns) > 1:
        old, new = blocks[-1].old.start, blocks[-1].new.start
        event = turns[new].event
        opens_both = old == new == 0 and (len(turns) > 2 or len(earlier) <= 2)
        follows_known = len(blocks) > 1 and blocks[-2].new.stop == new
        if opens_both or follows_known or (event.role == CUSTOMER and len(event.text) >= _DISTINCT_CHARS):
            break
        blocks.pop()
    aligned = {turns[new]: old for block in blocks for old, new in zip(block.old, block.new, strict=True)}
    return aligned if len(aligned) > overlap else continued


def _overlap(earlier: list[str], digests: list[str]) -> int:
    """How many messages end the one list and begin the other."""
    sizes = range(min(len(earlier), len(digests)), 0, -1)
    return next((n for n in sizes if earlier[-n] == digests[0] and earlier[-n:] == digests[:n]), 0)


def _is_said_anew(
    log: MessageLog, known: dict[Message, int], turns: list[Message], now: datetime, is_latest: bool
) -> bool:
    """One exchange by itself, long after the same words and with others between: they have moved back to Oslo."""
    if len(turns) > 2:
        return False
    places = [place for place, (digest, _) in enumerate(log.turns) if digest == next(iter(known)).digest]
    said_at = log.turns[places[-1]][1]
    others_between = not is_latest or places[-1] < len(log.turns) - len(turns)
    return others_between and said_at < (now - _RETRY_WINDOW).timestamp()
