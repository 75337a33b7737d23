"""A month with a talkative assistant: a week of reviewing all that it writes, and then triage rules."""

import random
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice
from uuid import UUID

from memadmin.access.actors import key_actor
from memadmin.access.api_keys import add_key
from memadmin.access.lookups import find_owner
from memadmin.access.personal_tokens import add_token
from memadmin.agent import memories, recall, transcripts
from memadmin.agent.transcripts import Event
from memadmin.core.enums import Mode, Role, Scope, Status
from memadmin.core.errors import PreviouslyRejected
from memadmin.core.sources import Source
from memadmin.core.triage.rules import PRESETS, RuleState, TriageAction, TriageRule
from memadmin.demo.desk import CUSTOMERS, Customer, Desk, Scene
from memadmin.demo.scenes.shop_chats import FOR_A_CARD, GUESSES, SHOPPERS, Remark, chats
from memadmin.models import Memory
from memadmin.privacy.owner_details import set_details
from memadmin.review.claims.assignment import hand_over
from memadmin.review.claims.harm import score_recalls
from memadmin.review.claims.today import set_capacity
from memadmin.review.memories.edit import retract_memory
from memadmin.review.overview.target import set_target
from memadmin.review.triage import spot_checks
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.triage_rules import pause_past_limit

AGENT = "shop-assistant"
_FIRST_DAY, _RULES_DAY, _GUESSING_DAY = 28, 22, 10
_CHATS_A_DAY = (3, 4, 2, 1, 1, 3, 2)


class _Shop:
    def __init__(self, desk: Desk) -> None:
        self.desk, self.dice = desk, random.Random("shop")
        key, _secret = add_key(desk.admin, AGENT, (Scope.READ, Scope.WRITE), mode=Mode.AUTO)
        self.assistant = desk.with_clock(key_actor(key))
        self.remarks: dict[UUID, Remark] = {}
        self.chat_number = 6000

    def chat(self, shopper: Customer, remarks: list[Remark], mode: Mode = Mode.REPLACE) -> str:
        """Returns the run's name."""
        self.chat_number += self.dice.randint(3, 19)
        run = f"shop-{self.chat_number}"
        if find_owner(shopper.id) is None:
            set_details(self.desk.chat, shopper.id, name=shopper.name, email=shopper.email)
        turns = [Event("assistant", "Hello, this is Fernway. What can I help you find?")]
        turns += [Event("user", " ".join(remark.said for remark in remarks))]
        turns += [Event("assistant", "Good to know. I will keep that in mind while we look.")]
        transcripts.append(self.assistant, shopper.id, run, turns)
        for remark in remarks:
            fields = {
                "subject": remark.subject,
                "evidence": remark.said if remark.is_quoted else "",
                "run": run,
            }
            with suppress(PreviouslyRejected):
                written = self.desk.write(
                    self.assistant, shopper.id, remark.written, "agent", mode=mode, **fields
                )
                self.remarks[written.pk] = remark
        return run

    def review(self) -> None:
        """Staff decide what is queued, customers answer most of what they are asked, and spot checks are done."""
        desk = self.desk
        for claim in Memory.objects.filter(pk__in=self.remarks, status=Status.CLAIMED).order_by("pk"):
            if claim.queued:
                desk.decide(
                    self.dice.choice((desk.reviewer, desk.colleague)), claim, self.remarks[claim.pk].wrong
                )
            elif claim.asked_at and self.dice.random() < 0.4:
                answer = memories.confirm if self.dice.random() < 0.8 else memories.deny
                answer(desk.chat, claim.owner.external_id, str(claim.pk))
        spot_checks.draw(desk.system, self.dice)
        for check in spot_checks.waiting(desk.reviewer).select_related("memory"):
            seen = spot_checks.plan_wrong(desk.reviewer, check.memory).stamp
            spot_checks.answer(
                desk.reviewer, check.pk, wrong=bool(self.remarks[check.memory_id].wrong), seen=seen
            )
        pause_past_limit(desk.system)


def scenes(desk: Desk) -> list[Scene]:
    shop = _Shop(desk)
    return [
        _month(shop),
        _setting_up(desk),
        _guesses(shop),
        _a_card(shop),
        _footer(desk),
        _second_thoughts(desk),
    ]


def _month(shop: _Shop) -> Scene:
    visits = chats(shop.dice)
    for day in range(_FIRST_DAY, 0, -1):
        for hour, (shopper, remarks) in enumerate(islice(visits, _CHATS_A_DAY[day % 7])):
            yield day - hour / 24
            shop.chat(shopper, remarks)
        if day > 1:
            yield day - 0.9
            shop.review()
    # Its facts are accepted, and become claims again when the rest of the transcript arrives.
    yield 0.4
    shopper, remarks = next(visits)
    run = shop.chat(shopper, remarks)
    yield 0.39
    page = Event("tool", "fetch_page: Forum thread, 'Best tyres for wet cobbles', 41 replies.")
    transcripts.append(shop.assistant, shopper.id, run, [page])
    yield 0.01
    spot_checks.draw(shop.desk.system, shop.dice)
    score_recalls(shop.desk.system)


def _setting_up(desk: Desk) -> Scene:
    yield _RULES_DAY + 0.05
    small_talk, low_risk = PRESETS["balanced"]
    own = TriageRule(id="", name="", agents=(AGENT,), source_types=("agent",))
    rules = (
        small_talk,
        replace(
            own, id="sizes", name="Sizes", action=TriageAction.ASK, subjects=("clothing size", "shoe size")
        ),
        replace(
            own,
            id="discounts",
            name="Discounts and refunds",
            action=TriageAction.HAND,
            assignee=desk.staff[Role.REVIEWER].pk,
            subjects=("discount", "refunds"),
        ),
        replace(
            own, id="plans", name="Purchase plans", action=TriageAction.ACCEPT, subjects=("purchase plans",)
        ),
        replace(low_risk, id="own-words", name="In the customer’s own words", verified_evidence=True),
        replace(low_risk, id="inferred", name="Facts that it inferred", state=RuleState.SHADOW),
    )
    current = versions.version(desk.admin)
    versions.save(
        desk.admin, replace(current.policy, triage_rules=rules, spot_checks=3), based_on=current.number
    )
    set_capacity(desk.admin, 15)
    set_target(desk.admin, percent=80, hours=72, risky_only=False)
    add_token(desk.reviewer, desk.staff[Role.REVIEWER].pk, "Helpdesk sidebar", 365)


def _guesses(shop: _Shop) -> Scene:
    """A new prompt makes the assistant take questions for plans, until spot checks pause that rule."""
    for number, (shopper, guess) in enumerate(zip(SHOPPERS[1:], cycle(GUESSES), strict=False)):
        yield _GUESSING_DAY - 0.3 - number / 3
        shop.chat(shopper, [guess])
        if any(
            rule.state == RuleState.PAUSED for rule in versions.version(shop.desk.admin).policy.triage_rules
        ):
            return


def _a_card(shop: _Shop) -> Scene:
    shopper = SHOPPERS[0]
    yield 19
    shop.chat(shopper, [Remark("I ride to work all year.", "commute", "Commutes by bike all year")])
    yield 0.95
    shop.chat(shopper, list(FOR_A_CARD[:2]), Mode.AUTO)
    yield 0.3
    shop.chat(shopper, list(FOR_A_CARD[2:]), Mode.AUTO)
    for number in range(5):
        yield 0.25 - number / 25
        query = "Which city do they live in, and where do refunds go?"
        recall.recall(shop.assistant, shopper.id, query, run=f"shop-{9100 + number}")


def _footer(desk: Desk) -> Scene:
    """The mail reader takes one line of a quoted newsletter for each customer's wish."""
    quote = "Yes, tell me about Fernway's group rides."
    for number, shopper in enumerate(CUSTOMERS[22:28]):
        yield 0.9 - number / 10
        source = Source("email", f"msg-{49_200 + number * 7}", shopper.email)
        fields = {"subject": "group rides", "evidence": quote, "run": f"mail-{49_200 + number * 7}"}
        desk.write(desk.inbox, shopper.id, "Wants to hear about group rides", source, **fields)
    yield 0.25
    source = Source("email", "msg-49310", CUSTOMERS[28].email)
    quote = "As agreed with your manager, our fleet is on 60 days from now on."
    fields = {"subject": "payment terms", "evidence": quote, "run": "mail-49310"}
    claim = desk.write(desk.inbox, CUSTOMERS[28].id, "Pays invoices within 60 days", source, **fields)
    yield 0.2
    hand_over(desk.colleague, claim.pk, desk.staff[Role.ADMIN].pk, "Did you agree to this?")


def _second_thoughts(desk: Desk) -> Scene:
    """Staff are wrong sometimes too."""
    yield 17
    source = Source("email", "msg-46120", CUSTOMERS[21].email)
    fields = {
        "subject": "racing",
        "evidence": "My daughter has her first triathlon in June.",
        "run": "mail-46120",
    }
    claim = desk.write(desk.inbox, CUSTOMERS[21].id, "Is training for a triathlon", source, **fields)
    yield 16.8
    desk.decide(desk.colleague, claim)
    yield 6
    retract_memory(desk.reviewer, claim.pk)
