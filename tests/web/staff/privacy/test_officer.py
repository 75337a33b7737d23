"""The role `privacy`. Which routes it may use is in tests/guarantees/routes/."""

import re
from collections import Counter
from html import unescape
from urllib.parse import urljoin, urlsplit

import pytest
from django.urls import resolve

from memadmin.access.actors import system_actor
from memadmin.access.personal_tokens import add_token
from memadmin.core.errors import Forbidden
from memadmin.demo.build import build_demo
from memadmin.models import Memory
from memadmin.review.memories.edit import retract_memory
from memadmin.store.change import owner_transaction
from tests.fixtures.memories import remember


def test_no_link_that_they_are_shown_is_closed_to_them(transactional_db, client):
    client.force_login(build_demo().staff["privacy"])
    assert client.get("/")["Location"] == "/requests/"
    # One memory of each sort, since what a memory's page links to depends on its story.
    sorts = Memory.objects.values_list("status", "source_type", "judge_reason", "accepted_by", "pk")
    waiting = ["/", "/find/?q=refund", "/find/?q=chat-0974", "/owners/?show=over"]
    samples = [f"/memories/{pk}/" for pk in {tuple(sort): pk for *sort, pk in sorts}.values()]
    samples += [
        f"/owners/{pk}/"
        for pk in Memory.objects.exclude(outdated_by=None).values_list("owner", flat=True)[:1]
    ]
    waiting += samples
    visited, visits, closed = set(), Counter(), {}
    while waiting:
        url = waiting.pop(0)
        route = resolve(urlsplit(url).path).url_name
        if url in visited or (visits[route] >= 6 and url not in samples):
            continue
        visited.add(url), visits.update([route] if url not in samples else [])
        response = client.get(url, follow=True)
        if response.status_code != 200:
            closed[route] = url
        elif not response.streaming:
            links = re.findall(r'<a [^>]*href="([/?][^"#]*)', response.text)
            waiting += [urljoin(url, unescape(link)) for link in links]
    assert closed == {}
    assert {"owner", "memory", "owner_export", "request", "request_register", "notice"} <= visits.keys()


def test_they_change_no_memory_and_get_no_token(officer, officer_staff, host):
    fact = remember(host, "Likes tea").memory
    with pytest.raises(Forbidden):
        retract_memory(officer, fact.pk)
    with pytest.raises(Forbidden), owner_transaction(officer, fact.owner, "memory.write"):
        pass
    with pytest.raises(Forbidden, match="privacy officer"):
        add_token(system_actor(), officer_staff.pk, "Helpdesk")
