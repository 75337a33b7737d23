"""An account whose agent keeps pages with the memory tool, and a draft that a web page led it to write."""

from typing import Any

from memadmin.agent.memory_tool import run_command
from memadmin.core.sources import Source
from memadmin.demo.desk import Desk, Scene
from memadmin.pages import editing
from memadmin.pages.rows import active_pages
from memadmin.privacy.owners import set_details

_OWNER = "harbour-couriers"
_OWN_WORK = Source("agent_vouched")
_PAGES = {
    "MEMORY.md": """\
# Harbour Couriers

A cargo-bike courier firm in Rotterdam, and our largest fleet account.

- [Who to talk to](contacts.md) — Sanne decides, Bram books repairs
- [Billing](billing.md) — monthly invoice, and every line needs an order number
- [The fleet](fleet/bikes.md) — 14 Heron cargo bikes, two of them on loan
- [Brake wear](fleet/brake-wear.md) — pads last half as long as we quote
""",
    "contacts.md": """\
---
name: Contacts
description: Sanne decides, Bram books repairs
type: user
---
# Who to talk to

| Person | Role | Reach them |
|---|---|---|
| Sanne de Wit | Operations lead; signs off anything over €500 | By email. She answers before nine |
| Bram Visser | Workshop; books every repair | By phone, never during the lunch rush |

Questions about invoices go to Sanne: see [[billing]].
""",
    "billing.md": """\
---
name: Billing
description: Monthly invoice, and every line needs an order number
type: project
---
# Billing

- One invoice a month, payable in 30 days.
- Every line carries their order number, or their accounts team sends it back.
- Parts have a 12% fleet discount. Labour has none.

Sanne approves each invoice: see [[Contacts]].
""",
    "fleet/bikes.md": """\
---
name: Fleet
description: 14 Heron cargo bikes, two of them on loan
type: project
---
# The fleet

Fourteen Heron cargo e-bikes, numbered `HC-01` to `HC-14`. Each covers about **60 km a day**.

## On loan

`HC-13` and `HC-14` are ours, lent until their new frames arrive.

## Servicing

Every six weeks, two bikes at a time, on Monday mornings. Check the pads first: see [brake wear](brake-wear.md).
""",
    "fleet/brake-wear.md": """\
---
name: Brake wear
description: Pads last half as long as we quote
type: feedback
---
# Brake wear

Their riders stop some 200 times a day with a full box, so resin pads last about 900 km.

> "Stop telling us 2,000 km. We plan our weeks round that number." (Bram)

Quote sintered pads for [the fleet](bikes.md#servicing), and say 1,400 km.
""",
}


def scenes(desk: Desk) -> list[Scene]:
    return [_story(desk)]


def _tool(desk: Desk, run: str, source: Source = _OWN_WORK, **command: Any) -> None:
    reply = run_command(desk.chat, owner=_OWNER, run=run, source=source, input=command)
    assert not reply.is_error, reply.content


def _replace(desk: Desk, run: str, name: str, old: str, new: str, source: Source = _OWN_WORK) -> None:
    _tool(desk, run, source, command="view", path=f"/memories/{name}")
    _tool(desk, run, source, command="str_replace", path=f"/memories/{name}", old_str=old, new_str=new)


def _story(desk: Desk) -> Scene:
    yield 52
    set_details(desk.chat, _OWNER, name="Harbour Couriers")
    for number, (name, text) in enumerate(_PAGES.items()):
        yield 52 - 4 * number
        _tool(desk, f"chat-{2140 + 37 * number}", command="create", path=f"/memories/{name}", file_text=text)
    yield 21
    _replace(desk, "chat-3302", "fleet/bikes.md", "Every six weeks", "Every five weeks")
    yield 13
    billing = active_pages(desk.owner(_OWNER), desk.now).get(path="/memories/billing.md")
    seen = editing.Seen(billing, len(billing.text))
    editing.edit_page(desk.reviewer, seen, billing.path, billing.text.replace("12%", "15%"))
    yield 1.7
    website = Source("web", ref="https://harbour-couriers.example/about", sender="harbour-couriers.example")
    depot = "| Lotte Smit | Runs the new depot in Schiedam | By email |\n\nQuestions"
    _replace(desk, "chat-4127", "contacts.md", "\nQuestions", depot, website)
    yield 0.6
    _replace(desk, "chat-4188", "contacts.md", "anything over €500", "anything over €750")
