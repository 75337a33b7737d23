"""Does beforehand the costly work that writes will ask for under the lock. It stores nothing, and refuses nothing."""

from collections.abc import Sequence
from contextlib import suppress

from memadmin.core import budget
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind
from memadmin.core.errors import Problem
from memadmin.core.policy import Policy
from memadmin.core.risk import is_sensitive
from memadmin.core.sources import Provenance, Source
from memadmin.recall.stale_terms import Titled
from memadmin.store.derived import passages
from memadmin.store.triage.features import read_words
from memadmin.store.write import ahead
from memadmin.store.write.validate import Write, validate_write


@ahead.outside_lock
def prepare_writes(actor: Actor, policy: Policy, requests: Sequence[Write]) -> None:
    """Call it inside `ahead.keeping` or an `ahead.outside_lock` operation, with the writes that follow."""
    ahead.together(_prepare, actor, policy, requests)


def _prepare(actor: Actor, policy: Policy, requests: Sequence[Write]) -> None:
    searchable, now, sources = [], actor.now(), dict[Source, Provenance]()
    for request in requests:
        with suppress(Problem):
            cleaned = validate_write(actor, policy, now, request, sources)
            write = cleaned.write
            if cleaned.gives_orders and not write.path:
                continue
            if not cleaned.provenance.trusted:
                ahead.call(is_sensitive, write.text, write.subject, bool(write.path))
                if policy.triage_rules and write.kind == Kind.SEMANTIC:
                    fact_text = "" if write.path else write.text
                    read_words(fact_text, write.subject, write.key, write.metadata, policy)
            if write.path:
                ahead.call(budget.page_line, write.path, write.text)
            if write.kind != Kind.WORKING:
                searchable.append(Titled(write.text, write.subject, write.path))
    passages.cut(searchable, policy.languages)
