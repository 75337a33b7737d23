"""A customer is found however their name is typed: in the search box, the list and the queue's filter."""

import pytest

from memadmin.models import Owner
from memadmin.privacy.owner_details import set_details
from memadmin.review.claims.queue import QueueFilter, filter_queue
from memadmin.review.global_search import global_search
from memadmin.review.owners import find_owners
from tests.fixtures.memories import remember

NAMES = {
    "c1": "Zoë Núñez",
    "c2": "Siobhán O’Brien",
    "c3": "Ana de Souza",
    "c4": "Jean-Luc d'Arcy",
    "c5": "Jörg Weiß",
    "c6": "Łukasz Søby",
    "c7": "Ирина Петрова",
    "c8": "Rene\u0301e de Vries",
}


@pytest.fixture(autouse=True)
def customers(host):
    for owner, name in NAMES.items():
        set_details(host, owner, name=name)
        remember(host, "Prefers SMS", "email", owner=owner)


def test_each_way_of_typing_a_name_finds_that_customer_alone(reviewer):
    typed = {
        "c1": ["zoe nunez", "NÚÑEZ, Zoe ", "nunez's sms"],
        "c2": ["o'brien", "obrien siobhan"],
        "c3": ["de souza sms", "sms de Souza", "what does ana de souza prefer?"],
        "c4": ["d’Arcy", "jean luc", "jean–luc"],
        "c5": ["jorg weiss", "Joerg Weiß"],
        "c6": ["lukasz soby"],
        "c7": ["петрова ирина"],
        "c8": ["renée", "vries sms"],
    }
    for owner, queries in typed.items():
        for query in queries:
            found = (
                global_search(reviewer, query).owners,
                find_owners(reviewer, query),
                [claim.owner for claim in filter_queue(reviewer, QueueFilter(owner=query))],
            )
            assert [[each.external_id for each in owners] for owners in found] == [[owner]] * 3, query


def test_the_named_customers_memory_comes_first(reviewer):
    for query in ("de souza sms", "sms souza", "souz sms"):
        assert global_search(reviewer, query).memories[0].owner.external_id == "c3"


def test_a_former_name_and_mere_punctuation_find_nobody(host, reviewer):
    set_details(host, "c1", name="Zoë Lund")
    assert [list(find_owners(reviewer, query)) for query in ("nunez", "'", "%", "_ _")] == [[]] * 4


def test_a_common_name_beside_other_words_finds_all_who_bear_it(reviewer):
    born = {"created_at": reviewer.now(), "changed_at": reviewer.now()}
    Owner.objects.bulk_create(Owner(external_id=f"m{n}", name="Zoë Lund", **born) for n in range(250))
    assert [find_owners(reviewer, query).count() for query in ("zoe sms", "lund zoe sms")] == [251, 250]
