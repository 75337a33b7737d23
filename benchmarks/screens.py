"""The dashboard's pages: against Django's stock admin, and against themselves on a tenth of the data."""

import html
import re
from functools import partial

from benchmarks.installation import Server
from benchmarks.timing import faster, heading, medians, no_longer

_STOCK, _FEEDBACK = "/stock/memadmin/memory/", "/stock/memadmin/feedback/?outcome__exact=bad"
_ITEMS, _LINKS = b"data-item", b"/memories/"
# Our page, what it must show, the admin's list of the same table, and how many times faster ours is to be.
AGAINST_ADMIN = (
    (
        "Memory list (the owner with 20,000)",
        "/owners/{large}/",
        _ITEMS,
        _STOCK + "?owner__id__exact={large}",
        5,
    ),
    ("Waiting", "/claims/", _ITEMS, _STOCK + "?status__exact=claimed", 5),
    ("Today", "/claims/today/", b"/claims/cards/", _STOCK + "?queued__exact=1", 5),
    ("Asked", "/claims/?show=asked", _ITEMS, _STOCK + "?asked_at__isnull=False", 5),
    ("Questions", "/questions/", b"/answer/", _STOCK + "?outdated_by__isnull=False", 5),
    ("Bad runs", "/feedback/", b"/runs/", _FEEDBACK + "&decided_at__isnull=True", 5),
    (
        "Bad runs, looked into",
        "/feedback/?show=decided",
        b"/runs/",
        _FEEDBACK + "&decided_at__isnull=False",
        5,
    ),
    ("A spot check", "/claims/spot-checks/{spot_check}/", _LINKS, "/stock/memadmin/spotcheck/", 5),
    ("Owner page", "/owners/{owner}/", _ITEMS, _STOCK + "?owner__id__exact={owner}", 5),
    ("Staff search, a rare word", "/find/?q={rare_word}", _LINKS, _STOCK + "?q={rare_word}", 20),
    ("Staff search, common words", "/find/?q=winter+helmet", _LINKS, _STOCK + "?q=winter+helmet", 20),
)
PAGES = {
    "Overview": "/",
    "Claims": "/claims/",
    "A claim in focus": "/claims/{claim}/",
    "Today": "/claims/today/",
    "A customer's card": "/claims/cards/{owner}/",
    "Asked": "/claims/?show=asked",
    "Questions": "/questions/",
    "Bad runs": "/feedback/",
    "A bad run": "/runs/{bad_run}/feedback/",
    "A spot check": "/claims/spot-checks/{spot_check}/",
    "Recent decisions": "/decisions/",
    "Triage rules": "/settings/triage/",
    "Insights": "/insights/",
    "Rules": "/rules/",
    "Owners": "/owners/",
    "Owner": "/owners/{owner}/",
    "Memory": "/memories/{memory}/",
    "Run": "/runs/{run}/",
    "Search, a rare word": "/find/?q={rare_word}",
    "Search, common words": "/find/?q=winter+helmet",
    "Budgets": "/budgets/",
    "An owner's budget": "/budgets/{owner}/",
    "Sources": "/sources/",
    "Requests": "/requests/",
    "Upkeep": "/upkeep/",
    "Audit": "/audit/",
    "Policy": "/settings/policy/",
    "Portal": "/me/",
}
QUEUE_PAGES = {
    "Today": "/claims/today/",
    "The next item": "/claims/cards/next/",
    "A customer's card": "/claims/cards/{owner}/",
    "A group": "/claims/{claim}/alike/",
    "Waiting": "/claims/",
    "Waiting, oldest first": "/claims/?order=age",
    "A claim in focus": "/claims/{claim}/",
    "Questions": "/questions/",
}
LISTS = ("Claims", "Questions", "Bad runs", "Owners", "Budgets", "Audit")
_LAST_LINK = re.compile(r'<a[^>]*href="([^"]*)"[^>]*>\s*Last')


def against_stock_admin(server: Server, title: str) -> None:
    heading(f"{title}: against Django's stock admin", "Ours, ms", "Admin, ms")
    for work, ours, shown, stock, target in AGAINST_ADMIN:
        pair = (partial(server.page, path.format(**server.facts)) for path in (ours, stock))
        faster(work, medians(*pair, rounds=9, each=5), target)
        server.page(ours.format(**server.facts))
        server.expect(shown)


def against_a_tenth(large: Server, small: Server, title: str) -> None:
    heading(f"{title}: against ourselves", *(f"{s.facts['memories']:,}, ms" for s in (large, small)))
    for name, path in PAGES.items():
        pair = (partial(server.page, path.format(**server.facts)) for server in (large, small))
        no_longer(name, medians(*pair, rounds=7, each=3), 1.5)
        for server in (large, small):
            server.expect(b"Sign out")
    for name in LISTS:
        pair = (partial(server.page, _last_page(server, PAGES[name])) for server in (large, small))
        no_longer(f"{name}, last page", medians(*pair, rounds=5, each=3), 1.5)


def against_a_short_queue(long: Server, short: Server, title: str) -> None:
    heading(f"{title}: the queue", *(f"{s.facts['claims']:,} waiting, ms" for s in (long, short)))
    for name, path in QUEUE_PAGES.items():
        status = 302 if path.endswith("/next/") else 200
        pair = (partial(server.page, path.format(**server.facts), status) for server in (long, short))
        no_longer(name, medians(*pair, rounds=9, each=3), 1.5)


def _last_page(server: Server, path: str) -> str:
    server.page(path)
    link = _LAST_LINK.search(server.last_body.decode())
    if link is None:
        raise SystemExit(f"{path} has no link to its last page.")
    return path + "?" + html.unescape(link[1]).partition("?")[2]
