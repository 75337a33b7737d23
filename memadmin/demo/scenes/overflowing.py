"""Three trade accounts whose indexes have filled up: one past the lines, one past the bytes, one nearly."""

from itertools import product

from memadmin.agent.pages import put_page
from memadmin.core.paths import INDEX_PATH
from memadmin.core.sources import Source
from memadmin.demo.desk import Desk, Scene
from memadmin.privacy.owners import set_details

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


def scenes(desk: Desk) -> list[Scene]:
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
