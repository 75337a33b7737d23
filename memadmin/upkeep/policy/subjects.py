"""The subjects that agents really use, for an admin to add to the policy's list."""

from collections import Counter, defaultdict

from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.core.judge.subjects import subject_words
from memadmin.models import Memory

FACTS_READ = 20_000


def count_subjects(actor: Actor) -> Counter[str]:
    """Among the newest active facts. Spellings that the judge reads alike count under the commonest."""
    actor.require_admin()
    facts = Memory.objects.with_status(Status.ACTIVE, actor.now()).filter(
        kind=Kind.SEMANTIC, path="", restricted=False
    )
    spellings: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for name, count in Counter(facts.order_by("-pk").values_list("subject", flat=True)[:FACTS_READ]).items():
        if words := subject_words(name):
            spellings[words][name] = count
    return Counter({alike.most_common(1)[0][0]: alike.total() for alike in spellings.values()})
