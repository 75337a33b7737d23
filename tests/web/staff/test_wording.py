"""Staff read "customer", never "owner", and none of the API's names."""

import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from django.urls import resolve

from memadmin.audit.actions import Action
from memadmin.demo.build import build_demo
from memadmin.web.wording import staff_message
from tests.fixtures.memories import remember

INTERNAL = re.compile(
    "|".join(
        [
            r"(?<!account )\b[Oo]wners?\b",  # "account owner" is another name of a starter subject.
            r"(?<![\w/.-])[a-z]+(?:_[a-z]+)+\b(?![./@-]\w)",
            r"'[a-z_.]+'",
            *map(re.escape, Action.values),
        ]
    )
)
# The query parameters that choose another view of a screen.
TABS = {"view", "show", "by", "tab", "kind"}


class Screen(HTMLParser):
    """Our own words on a page, and its links. Commands and stored text are left out."""

    def __init__(self, html):
        super().__init__()
        self.words, self.links, self.skipped, self.depth = [], [], None, 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        is_stored = "hx-disable" in attrs or {"mono", "diff-text", "subject"} & set(
            attrs.get("class", "").split()
        )
        if not self.skipped and tag != "input" and (is_stored or tag in ("code", "pre", "textarea")):
            self.skipped = tag
        self.depth += tag == self.skipped
        if tag == "a":
            self.links.append(attrs.get("href", ""))
        self.words += [attrs[name] for name in ("title", "aria-label", "placeholder") if attrs.get(name)]

    def handle_endtag(self, tag):
        self.depth -= tag == self.skipped
        self.skipped = self.skipped if self.depth else None

    def handle_data(self, data):
        if not self.skipped:
            self.words.append(data)

    def internal_words(self):
        return {text.strip() for text in self.words if INTERNAL.search(text)}


def test_no_screen_of_the_demo_shows_an_internal_word(transactional_db, client):
    client.force_login(build_demo().staff["admin"])
    waiting, visited, visits, found = ["/", "/find/?q=maria", "/audit/?per_page=200"], set(), Counter(), {}
    while waiting:
        url = waiting.pop(0)
        path, query = urlsplit(url)[2:4]
        view = (resolve(path).url_name, *sorted(pair for pair in parse_qsl(query) if pair[0] in TABS))
        if url in visited or visits[view] >= (1 if view[1:] else 3):
            continue
        visited.add(url), visits.update([view])
        response = client.get(url, follow=True)
        if response.streaming:
            continue
        assert response.status_code == 200, url
        screen = Screen(response.text)
        found |= dict.fromkeys(screen.internal_words(), url)
        waiting += [
            urljoin(url, link).partition("#")[0] for link in screen.links if link.startswith(("/", "?"))
        ]
    assert not found, "\n".join(f"{url}: {text}" for text, url in found.items())
    assert {"claim", "memory", "proposal", "request", "settings_member", "source"} <= {
        view[0] for view in visits
    }


def test_a_vouched_source_and_a_refusal_are_put_in_plain_words(client, admin_staff, host):
    memory = remember(host, "Prefers tea", "agent_vouched").memory
    client.force_login(admin_staff)
    pages = [
        client.get(f"/memories/{memory.pk}/"),
        client.get(f"/owners/{memory.pk}/"),
        client.get("/find/", {"q": "a" * 9000}),
    ]
    assert [page.status_code for page in pages] == [200, 404, 422]
    assert [Screen(page.text).internal_words() for page in pages] == [set()] * 3


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("'append' is empty. Give it a value.", "The rule’s text is empty. Give it a value."),
        ("A working note needs a 'task'.", "A working note needs a task."),
        ("An owner's owners. Not an owner.", "A customer's customers. Not a customer."),
        ("The owner 'owner 7' has “owner” (--owner).", "The customer 'owner 7' has “owner” (--owner)."),
    ],
)
def test_only_our_own_words_are_changed(message, shown):
    assert staff_message(message) == shown
