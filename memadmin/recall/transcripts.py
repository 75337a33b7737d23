"""Reads and searches the raw events of runs."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.policy import Policy
from memadmin.core.screening import drop_orders
from memadmin.core.text import terms
from memadmin.core.text.search import Languages, Wanted, needles, parse_query, stored_terms, terms_version
from memadmin.models import Memory, Owner, Recall, TranscriptEvent
from memadmin.models.base import visible_to
from memadmin.recall import stale_terms
from memadmin.recall.words import bm25

# Any other role, such as "tool", carries text that came from outside the conversation.
INSIDE_ROLES = ("user", "assistant", "system")
_MOST_TERMS = 32


def kept_since(policy: Policy, now: datetime) -> datetime:
    return now - timedelta(days=policy.transcript_days)


def kept_events(owner: Owner, policy: Policy, now: datetime) -> QuerySet[TranscriptEvent]:
    """Reads go by the clock, whether or not upkeep has purged yet."""
    return TranscriptEvent.objects.filter(owner=owner, stored_at__gt=kept_since(policy, now))


def events_for_models(owner: Owner, policy: Policy, now: datetime) -> QuerySet[TranscriptEvent]:
    """Without the runs that wrote something since erased or disputed: they may say it in other words."""
    if owner.hidden_from_agents:
        return TranscriptEvent.objects.none()
    disputed_chains = Memory.objects.filter(owner=owner, restricted=True, queued=True).values("chain")
    runs = Memory.objects.filter(chain__in=disputed_chains).values_list("run", "repeated_by__run")
    hidden = {run for pair in runs for run in pair if run}
    return kept_events(owner, policy, now).filter(run__wrote_erased=False).exclude(run__in=hidden)


def runs_hidden_from(reader: Actor, owner: Owner) -> tuple[set[UUID], set[UUID]]:
    """The runs that wrote, and those that were given, a memory that the reader may not read."""
    hidden = Memory.objects.filter(owner=owner).hidden_from(reader)
    rows = list(hidden.values_list("pk", "run", "repeated_by__run"))
    if not rows:
        return set(), set()
    ids = {pk.hex for pk, *_ in rows}
    recalls = Recall.objects.filter(owner=owner, run__isnull=False).values_list("run", "memory_ids")
    given = {run for run, listed in recalls.iterator() if not ids.isdisjoint(listed.split())}
    return {run for _, *runs in rows for run in runs if run}, given


def events_visible_to(reader: Actor, owner: Owner) -> Q:
    """Besides an event's own readers: a run's transcript may repeat whatever the run wrote or was given."""
    wrote, given = runs_hidden_from(reader, owner)
    hidden = Q(run__in=wrote | given)
    if reader.kind is ActorKind.OWNER:
        # They have already seen what was said to them.
        hidden = Q(run__in=wrote) | (Q(run__in=given) & ~Q(role__in=("user", "assistant")))
    return visible_to(reader) & ~hidden


def without_orders(event: TranscriptEvent, text: str) -> str:
    return text if event.role in INSIDE_ROLES else drop_orders(text)


def search_events(
    events: QuerySet[TranscriptEvent], query: str, limit: int
) -> list[tuple[TranscriptEvent, float, str]]:
    """The best events by BM25, each with its score and its best stretch. Of equals, the newer is first."""
    languages = current_policy().languages
    wanted = parse_query(query, languages)[:_MOST_TERMS]
    if not wanted:
        return []
    holding = Q(*(("terms__contains", needle) for needle in needles(wanted)), _connector=Q.OR)
    matches = {
        pk: (spaced, n) for pk, spaced, n in events.filter(holding).values_list("pk", "terms", "length")
    }
    stale = ~Q(terms_version=terms_version(languages))
    corpus = events.aggregate(count=Count("pk"), size=Sum("length"), stale=Count("pk", filter=stale))
    if corpus["stale"]:
        newest = (
            events.filter(stale).order_by("-pk").values_list("pk", "length", "text")[: stale_terms.MOST_ROWS]
        )
        made = stale_terms.current_terms((((pk, n), text) for pk, n, text in newest), languages)
        matches |= {pk: (spaced, n) for (pk, n), spaced in made.items()}
    scores = bm25(wanted, list(matches.values()), max(corpus["count"], len(matches)), corpus["size"] or 0)
    best = sorted((pair for pair in zip(scores, matches, strict=True) if pair[0]), reverse=True)[:limit]
    rows = events.select_related("run__agent").defer("terms").in_bulk([pk for _, pk in best])
    return [
        (rows[pk], score, _best_stretch(rows[pk].text, wanted, languages)) for score, pk in best if pk in rows
    ]


def _best_stretch(text: str, wanted: list[Wanted], languages: Languages) -> str:
    stretches = [text[start:end] for start, end in terms.passages(text)]
    if len(stretches) == 1:
        return text
    held = [stored_terms(stretch, languages).terms for stretch in stretches]
    scores = bm25(wanted, [(spaced, 1) for spaced in held], len(held), len(held))
    return stretches[scores.index(max(scores))]
