"""Sample pages, drafts and indexes over budget."""

from itertools import product
from typing import Any

from memadmin.agent.memory_tool import run_command
from memadmin.agent.pages import put_page
from memadmin.core.paths import INDEX_PATH
from memadmin.core.sources import Source
from memadmin.demo.desk import Desk, Scene
from memadmin.pages.edit import ExpectedVersion, edit_page
from memadmin.pages.queries import active_pages
from memadmin.privacy.owner_details import set_details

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
_REPAIRS = (
    "new chain and cassette",
    "front brake bled",
    "rear wheel trued",
    "puncture, tyre replaced",
    "battery contacts cleaned",
    "headset tightened",
    "kickstand replaced",
)
_HIRE_HEAD = """\
# Canal Bike Hire

## How they work
- Open from March to October, seven days a week
- Collect repaired bikes themselves, before ten
- Pay by bank transfer, usually within a week
"""
_HIRE_TAIL = """
## Agreed this month
- Do not fit used parts, even as a stopgap
- The van cannot enter the old town after eleven: deliver to the lock-keeper's yard
- Marit has left; ask for Joost
"""
_SHOPS = ("京都駅前店", "嵐山店", "伏見店", "宇治店", "大原店")
_VISITS = (
    "折りたたみ自転車のヒンジが緩みやすいとの相談。締め付けトルクの一覧表を送り、次回の定期点検で全車を確認すると約束した",
    "電動アシスト車のバッテリーが冬場に早く減るとの報告。屋内での保管と充電を勧め、予備を二台分貸し出すことで合意した",
    "子供用ヘルメットの在庫が足りないとの連絡。小さいサイズを優先して発送し、残りは翌月の定期便にまとめることになった",
)


def notebook_scenes(desk: Desk) -> list[Scene]:
    return [_notebook(desk)]


def _tool(desk: Desk, run: str, source: Source = _OWN_WORK, **command: Any) -> None:
    reply = run_command(desk.chat, owner=_OWNER, run=run, source=source, input=command)
    assert not reply.is_error, reply.content


def _replace(desk: Desk, run: str, name: str, old: str, new: str, source: Source = _OWN_WORK) -> None:
    _tool(desk, run, source, command="view", path=f"/memories/{name}")
    _tool(desk, run, source, command="str_replace", path=f"/memories/{name}", old_str=old, new_str=new)


def _notebook(desk: Desk) -> Scene:
    """An agent keeps pages with the memory tool, and a web page leads it to write a draft."""
    yield 52
    set_details(desk.chat, _OWNER, name="Harbour Couriers")
    for number, (name, text) in enumerate(_PAGES.items()):
        yield 52 - 4 * number
        _tool(desk, f"chat-{2140 + 37 * number}", command="create", path=f"/memories/{name}", file_text=text)
    yield 21
    _replace(desk, "chat-3302", "fleet/bikes.md", "Every six weeks", "Every five weeks")
    yield 13
    billing = active_pages(desk.owner(_OWNER), desk.now).get(path="/memories/billing.md")
    seen = ExpectedVersion(billing, len(billing.text))
    edit_page(desk.reviewer, seen, billing.path, billing.text.replace("12%", "15%"))
    yield 1.7
    website = Source("web", ref="https://harbour-couriers.example/about", sender="harbour-couriers.example")
    depot = "| Lotte Smit | Runs the new depot in Schiedam | By email |\n\nQuestions"
    _replace(desk, "chat-4127", "contacts.md", "\nQuestions", depot, website)
    yield 0.6
    _replace(desk, "chat-4188", "contacts.md", "anything over €500", "anything over €750")


def over_budget_scenes(desk: Desk) -> list[Scene]:
    return [_names(desk), _over_the_lines(desk), _over_the_bytes(desk), _nearly_full(desk)]


def _names(desk: Desk) -> Scene:
    yield 56
    set_details(desk.chat, "canal-bike-hire", name="Canal Bike Hire")
    set_details(desk.chat, "koto-rentacycle", name="Koto Rentacycle")
    set_details(desk.chat, "campus-cycles", name="Campus Cycles")


def _save(desk: Desk, owner: str, run: str, text: str) -> None:
    put_page(desk.chat, owner=owner, path=INDEX_PATH, text=text, source=Source("agent_vouched"), run=run)


def _repair_log(title: str, bikes: range) -> str:
    entries = (f"- Bike {bike}: {_REPAIRS[bike * 5 % len(_REPAIRS)]}\n" for bike in bikes)
    return f"\n## {title}\n{''.join(entries)}"


def _over_the_lines(desk: Desk) -> Scene:
    """A log has pushed what matters most past the cut."""
    owner, text = "canal-bike-hire", _HIRE_HEAD
    for days_ago, title, bikes in (
        (55, "Repairs, city bikes", range(101, 197)),
        (33, "Repairs, e-bikes", range(301, 362)),
        (16, "Repairs, tandems and children's bikes", range(501, 539)),
    ):
        yield days_ago
        text += _repair_log(title, bikes)
        _save(desk, owner, f"workshop-{bikes.start}", text)
    yield 4
    _save(desk, owner, "chat-4031", text + _HIRE_TAIL)
    desk.write(desk.chat, owner, "Invoices go to the head office, not the kiosk", subject="invoices")
    yield 1.2
    mail = Source("email", "msg-78214", "joost@canal-bike-hire.example")
    desk.write(desk.inbox, owner, "Will stay open in November this year", mail, subject="season")


def _over_the_bytes(desk: Desk) -> Scene:
    """Japanese takes three bytes a character, so the size runs out long before the lines."""
    text = "# 古都レンタサイクル\n"
    for number, shop in enumerate(_SHOPS):
        yield 50 - 10 * number
        visits = enumerate(product(range(9), _VISITS), 1)
        text += f"\n## {shop}\n" + "".join(f"- 問い合わせ{n}：{visit}。\n" for n, (_, visit) in visits)
        _save(desk, "koto-rentacycle", f"chat-{2290 + 410 * number}", text)


def _nearly_full(desk: Desk) -> Scene:
    yield 8
    text = "# Campus Cycles\n" + _repair_log("Repairs this term", range(1, 172))
    _save(desk, "campus-cycles", "workshop-1", text)
