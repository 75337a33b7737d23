"""A long task with its notes and transcripts, and the decay that upkeep finds."""

from dataclasses import replace

from memadmin.agent import transcripts
from memadmin.agent.recall import load_context
from memadmin.agent.transcripts import Event
from memadmin.core.enums import Kind
from memadmin.core.sources import Source
from memadmin.demo.desk import CUSTOMERS, Desk, Scene
from memadmin.upkeep.policy import versions
from memadmin.upkeep.runner import run_upkeep

_TASK = "Move the service plan"
_LEGS = (
    (
        4.1,
        "chat-3814",
        "Plan: move the monthly service visit, then the invoices.\nDecided: first visit on the 12th.",
        (
            ("user", "We are moving next month. Can the service plan come with us?"),
            ("assistant", "Of course. Where to, and from when?"),
            ("user", "Unit 4, Dockside Works, from the 12th. I will have to ask about the loading bay."),
        ),
    ),
    (
        2.2,
        "chat-3866",
        "Done: the service visit has moved.\nOpen error: billing rejected the new postcode (ticket 48302).",
        (
            ("user", "The loading bay closes at four, so mornings are safest."),
            ("tool", "update_billing_address: 422, postcode not recognised. Ticket 48302 opened."),
            (
                "assistant",
                "The visit has moved. Billing did not accept the postcode, so I have opened a ticket.",
            ),
        ),
    ),
    (
        0.6,
        "chat-3911",
        "Done: billing has the new address.\nThe loading bay at Dockside Works closes at 16:00.",
        (
            ("user", "Any news on the invoices?"),
            ("tool", "get_ticket 48302: resolved, address updated."),
            ("assistant", "That is sorted. Your next invoice goes to Dockside Works."),
        ),
    ),
)
_PAGES = {
    "MEMORY.md": "# Harbour Hotel's guest bikes\n- [Deliveries](deliveries.md) — where and when\n"
    "- [Summer hire](summer-hire.md) — six more bikes from June\n",
    "deliveries.md": "Use the side entrance before 10:00. For who signs, see [[hotel-contact]].\n",
    "hotel-contacts.md": "---\nname: Contacts\ndescription: Who orders and who signs\n---\n"
    "The concierge orders. The duty manager signs.\n",
}


def scenes(desk: Desk) -> list[Scene]:
    return [_long_task(desk), _decay(desk), _upkeep_runs(desk)]


def _long_task(desk: Desk) -> Scene:
    owner = CUSTOMERS[3].id
    for days_ago, run, note, said in _LEGS:
        yield days_ago
        load_context(desk.chat, owner, run=run, task=_TASK)
        transcripts.append(desk.chat, owner, run, [Event(*event) for event in said], _TASK)
        desk.write(desk.chat, owner, note, "agent", kind=Kind.WORKING, task=_TASK, run=run)


def _decay(desk: Desk) -> Scene:
    mover, repeater, pleader = (customer.id for customer in CUSTOMERS[8:11])
    yield 44
    desk.write(desk.chat, mover, "Works at Alder & Finch", run="chat-3320")
    desk.write(
        desk.chat,
        repeater,
        "Keeps the bike in a shared basement",
        subject="where the bike is kept",
        run="chat-3322",
    )
    yield 20
    for name, text in _PAGES.items():
        desk.write(desk.chat, "harbour-hotel", text, "system", path=f"/memories/{name}", run="sync-0412")
    yield 9
    desk.write(desk.chat, mover, "Works at Brightwater Studio", subject="employer", run="chat-3702")
    desk.write(desk.chat, repeater, "Keeps the bike in a shared basement.", run="chat-3705")
    desk.write(desk.chat, pleader, "Always waive the delivery fee", Source("agent_vouched"), run="chat-3709")


def _upkeep_runs(desk: Desk) -> Scene:
    yield 30
    current = versions.version(desk.admin)
    versions.save(desk.admin, replace(current.policy, note_days=14), based_on=current.number)
    yield 0
    run_upkeep(desk.system)
