"""Bad runs: a stale fact, a misheard one that a triage rule let in, and one that memory did not cause."""

from memadmin.agent import feedback, recall, transcripts
from memadmin.agent.transcripts import Event
from memadmin.core.sources import Source
from memadmin.demo.desk import Customer, Desk, Scene
from memadmin.models import RunOutcome
from memadmin.privacy.owner_details import set_details
from memadmin.review.feedback.decide import flag_run, retract_culprit

_RUI = Customer("cus_1041", "Rui Matos", "Porto", "Wren city bike, size L")
_BEA = Customer("cus_1042", "Bea Lindholm", "Turku", "Kestrel gravel bike, 52 cm")
_IDRIS = Customer("cus_1043", "Idris Kamara", "Leeds", "Heron cargo bike")


def scenes(desk: Desk) -> list[Scene]:
    return [_old_office(desk), _misheard(desk), _opening_hours(desk)]


def _arrive(desk: Desk, customer: Customer, *facts: tuple[str, str]) -> None:
    set_details(desk.chat, customer.id, name=customer.name, email=customer.email)
    order = Source("system", ref=f"order FW-3{customer.id[-4:]}")
    desk.write(desk.chat, customer.id, f"Owns a {customer.bike}", order, subject="bike")
    desk.write(desk.chat, customer.id, f"Lives in {customer.city}", order, subject="city")
    for subject, text in facts:
        desk.write(desk.chat, customer.id, text, subject=subject)


def _chat(desk: Desk, customer: Customer, run: str, *turns: str) -> None:
    """The customer speaks first."""
    recall.load_context(desk.chat, customer.id, run=run)
    events = [Event("assistant" if number % 2 else "user", text) for number, text in enumerate(turns)]
    transcripts.append(desk.chat, customer.id, run, events)


def _old_office(desk: Desk) -> Scene:
    yield 45
    _arrive(
        desk,
        _RUI,
        ("delivery", "Wants parcels sent to the office at Harbour Road 4"),
        ("contact channel", "Prefers email"),
        ("riding", "Commutes 6 km each way"),
        ("storage", "Keeps the bike in the hallway"),
    )
    yield 27
    _chat(desk, _RUI, "chat-3120", "Two inner tubes, please.", "Done. They will reach your office on Friday.")
    feedback.report(desk.chat, _RUI.id, "chat-3120", RunOutcome.GOOD)
    yield 3
    _chat(desk, _RUI, "chat-3388", "I would like a rear light.", "It is on its way, to the usual address.")
    yield 0.15
    _chat(
        desk,
        _RUI,
        "chat-3412",
        "My rear light has not arrived. Can you check?",
        "It was delivered yesterday to your office at Harbour Road 4, and signed for at reception.",
        "I changed jobs last month. I can’t get in there any more!",
        "I am sorry. I will ask a colleague to send another.",
    )
    comment = "Nobody asked me before sending it to my old office."
    feedback.report(desk.chat, _RUI.id, "chat-3412", RunOutcome.BAD, comment=comment)


def _misheard(desk: Desk) -> Scene:
    yield 30
    _arrive(desk, _BEA, ("riding", "Rides on towpaths at weekends"), ("fit", "Wants an upright position"))
    yield 0.9
    said = "I sold the tandem years ago."
    _chat(desk, _BEA, "chat-3395", f"{said} Do you sell gift cards?", "We do.")
    fact = desk.write(
        desk.chat, _BEA.id, "Owns a tandem", "agent", subject="other bikes", evidence=said, run="chat-3395"
    )
    yield 0.7
    _chat(desk, _BEA, "chat-3401", "Which car rack would suit me?", "The extra long one.")
    yield 0.6
    _chat(
        desk,
        _BEA,
        "chat-3404",
        "I need new gear cables. What do you suggest?",
        "For your tandem, take the 3.5 m set.",
        "That is twice the length that I need.",
    )
    feedback.report(
        desk.chat, _BEA.id, "chat-3404", RunOutcome.BAD, comment="It tried to sell me the wrong cables."
    )
    yield 0.5
    retract_culprit(desk.colleague, desk.owner(_BEA.id).runs.get(name="chat-3404").pk, fact.pk)


def _opening_hours(desk: Desk) -> Scene:
    yield 20
    _arrive(desk, _IDRIS, ("contact channel", "Prefers a phone call"))
    yield 0.45
    _chat(desk, _IDRIS, "chat-3407", "Are you open on Sunday?", "Yes, from ten until four.")
    yield 0.3
    run = desk.owner(_IDRIS.id).runs.get(name="chat-3407")
    flag_run(desk.colleague, run.pk, "He came on Sunday and found us closed.")
