"""Two months of chats that were reported good or bad, customers putting their own memories right, and a saved task."""

import random
from collections.abc import Iterable
from datetime import timedelta
from itertools import count
from typing import Any
from uuid import UUID

from django.db.models import Model

from memadmin.access.actors import owner_actor
from memadmin.access.policy import current_policy
from memadmin.agent import feedback, transcripts
from memadmin.core.prompt import context_text
from memadmin.demo.desk import CUSTOMERS, Desk, Scene
from memadmin.evaluation.saved import save_task
from memadmin.insights.figures import update_insights
from memadmin.models import Cause, Feedback, Owner, Recall, Run, RunOutcome, sql
from memadmin.privacy.erasure.erase import erase_memories
from memadmin.privacy.portal.actions import correct_memory
from memadmin.recall.index import loaded_index
from memadmin.review.feedback.decide import close_run
from memadmin.rules.queries import LoadedRules, loaded_rules

# The rules scene approves this wording, and rolls it back four days later.
_TERSE = "under 40 words"
# What a chat searches for, if anything.
_QUESTIONS = ("bike", "bike", "owns", "lives", "lives", "prefers", "", "", "")
# The customer, the day, the subject, what was remembered, and what they make of it. Nothing is a deletion.
_EDITS = (
    (3, 47, "helmet", "Wears a size M helmet", "Wears a size L helmet"),
    (6, 38, "gloves", "Wears size 7 gloves", "Wears size 8 gloves"),
    (9, 30, "race", "Is entering the spring hill climb", ""),
    (11, 29, "shoes", "Takes size 43 shoes", "Takes size 44 shoes"),
    (13, 17, "lock", "Uses a chain lock", "Uses a folding lock"),
    (25, 10, "gift", "Is looking for a birthday present", ""),
    (27, 9, "pedals", "Rides with flat pedals", "Rides with clipless pedals"),
    (28, 3, "lights", "Has dynamo lights", "Has battery lights"),
)


def scenes(desk: Desk) -> list[Scene]:
    return [_chats(desk), _saved_task(desk), *(_edit(desk, *edit) for edit in _EDITS), _counted(desk)]


def _chats(desk: Desk) -> Scene:
    """Their rows are inserted a day at a time. Through the operations they would double the time of the build."""
    dice, numbers = random.Random("outcomes"), count(10_000)
    for days_ago in range(56, 0, -1):
        yield days_ago - 0.2
        rules = loaded_rules(desk.chat.agent_id, None)
        is_terse = _TERSE in rules.shared
        # The featured customer's runs are those of her own story. Short answers bring people back to ask again.
        customers = [customer.id for customer in dice.sample(CUSTOMERS[1:], 13 if is_terse else 8)]
        rows: list[Model] = []
        owners = Owner.objects.filter(external_id__in=customers).order_by("external_id")
        for place, owner in enumerate(owners):
            with_memory, number = dice.random() < 0.6, next(numbers)
            at = desk.now - timedelta(minutes=17 * place)
            run = Run(
                owner=owner,
                agent_id=desk.chat.agent_id,
                name=f"chat-{number}",
                started_at=at,
                has_feedback=True,
            )
            is_good = dice.random() < (0.9 if with_memory else 0.7) - 0.4 * is_terse
            reads = _reads(desk, run, rules, dice.choice(_QUESTIONS)) if with_memory else []
            rows += [run, *reads, _feedback(desk, run, reads, is_good=is_good)]
        for model in (Run, Recall, Feedback):
            sql.insert([row for row in rows if isinstance(row, model)])


def _reads(desk: Desk, run: Run, rules: LoadedRules, question: str) -> list[Recall]:
    def read(via: str, ids: list[UUID], **fields: Any) -> Recall:
        about = {"owner": run.owner, "agent_id": run.agent_id, "run": run, "at": run.started_at}
        return Recall(**about, via=via, memory_ids=_hex(ids), given_count=len(ids), **fields)

    index = loaded_index(run.owner, current_policy(), desk.now, desk.chat)
    size = len(context_text(rules.shared, "", index.text, ()).encode())
    ids = [*dict.fromkeys(line.memory_id for line in index.loaded)]
    reads = [read("context", ids, playbook_version_ids=_hex(rules.version_ids), prompt_bytes=size)]
    if question:
        reads.append(
            read("recall", [line.memory_id for line in index.loaded if question in line.text.lower()])
        )
    return reads


def _hex(ids: Iterable[UUID]) -> str:
    return " ".join(pk.hex for pk in ids)


def _feedback(desk: Desk, run: Run, reads: list[Recall], *, is_good: bool) -> Feedback:
    outcome = RunOutcome.GOOD if is_good else RunOutcome.BAD
    looked_into = {"cause": Cause.OTHER, "decided_at": desk.now, "decided_by_id": desk.colleague.staff_id}
    return Feedback(
        owner=run.owner,
        run=run,
        agent_id=run.agent_id,
        outcome=outcome,
        reported=outcome,
        at=run.started_at,
        run_started_at=run.started_at,
        with_memory=any(read.memory_ids for read in reads),
        playbook_version_ids=reads[0].playbook_version_ids if reads else "",
        **({} if is_good else looked_into),
    )


def _saved_task(desk: Desk) -> Scene:
    customer, name = CUSTOMERS[7], "chat-3817"
    question = "Which bike do I have with you? I need tyres for it."
    yield 12
    said = [("user", question), ("assistant", "I have no bike on record for you. Which model is it?")]
    transcripts.append(desk.chat, customer.id, name, [transcripts.Event(*message) for message in said])
    feedback.report(desk.chat, customer.id, name, RunOutcome.BAD, comment="I bought it from you!")
    yield 11.6
    run = Run.objects.get(name=name)
    close_run(desk.reviewer, run.pk, Cause.OTHER)
    save_task(desk.reviewer, run.pk, question=question, must_contain="Kestrel")


def _edit(desk: Desk, customer: int, days_ago: float, subject: str, text: str, correction: str) -> Scene:
    owner_id = CUSTOMERS[customer].id
    yield days_ago + 5
    fact = desk.write(desk.chat, owner_id, text, subject=subject)
    yield days_ago
    themselves = desk.with_clock(owner_actor(desk.owner(owner_id)))
    if correction:
        correct_memory(themselves, fact.pk, correction)
    else:
        erase_memories(themselves, None, [fact.pk])


def _counted(desk: Desk) -> Scene:
    yield 0.05
    update_insights(desk.system)
