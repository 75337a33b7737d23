from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.models import Memory
from memadmin.review.global_search import holding_words, matching_ids
from tests.fixtures.memories import remember

CHINESE = "docker 部署时队列端口错配"
FACTS = [
    CHINESE,
    "Is running a café in Zürich",
    "Order ORD-1234 was late",
    "Order ORD-9999 arrived",
    "Writes from ana.silva@example.com",
    "Programs in C++",
    "Sends e-mails at night",
    "서울에서 살고 있다",
    "हिंदी बोलती है",
    "שָׁלוֹם, القَهْوَة",
    "Paid $1,299.00 for a Node.js fix in src/app/main.py",
]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("队列", [0]),
        ("端口错配", [0]),
        ("docker 部署", [0]),
        ("who RUNS the cafe?", [1]),
        ("zurich's", [1]),
        ("ord-1234", [2]),
        ("1234", [2]),
        ("ORD-12", []),
        ("ana.silva@example.com", [4]),
        ("example.com", [4]),
        ("c++", [5]),
        ("email", [6]),
        ("서울", [7]),
        ("हिंदी", [8]),
        ("שלום", [9]),
        ("القهوة", [9]),
        ("1299", [10]),
        ("$1,299", [10]),
        ("nodejs", [10]),
        ("app/main.py", [10]),
        ("lib/main.py", []),
        ("what is the", []),
        ("", []),
        ("late\" OR * NEAR(') & !: -- %_", [2]),
    ],
)
def test_what_a_query_finds(api, host, query, found):
    rows = [remember(host, text).memory for text in FACTS]
    assert api.recalled(query) == [FACTS[n] for n in found]
    if found and "NEAR" not in query:
        assert matching_ids(query, 10) == ([rows[n].pk for n in found], False)
        assert list(holding_words(Memory.objects.all(), rows[0].owner, query)) == [rows[n] for n in found]


def test_relevance_comes_first_and_recency_breaks_ties(api, host):
    long_ago = acting_at(host, timezone.now() - timedelta(days=300))
    remember(host, "Bike is green")
    remember(long_ago, "Bike is red")
    remember(long_ago, "Bike has a broken chain")
    assert api.recalled("bike chain") == ["Bike has a broken chain", "Bike is green", "Bike is red"]
    assert api.recalled("bike chain", limit=1) == ["Bike has a broken chain"]


def test_the_subject_is_searched(api):
    api.stored("SMS", subject="contact channel")
    assert api.recalled("How do we contact her?") == ["SMS"]


def test_a_page_is_found_once_by_its_best_passage(api, host):
    filler = "Nothing of note happened on that day.\n\n" * 200
    remember(host, f"A port.\n\n{filler}Postgres runs on port 5433.\n\n{filler}", path="/memories/ops.md")
    [page] = api.post("/recall", owner="ana", query="postgres port").json()["memories"]
    assert "port 5433" in page["passage"]
    assert len(page["passage"]) <= 800


def test_a_very_long_query_works(api):
    api.stored("Has a dog")
    assert api.recalled(" ".join(f"w{n}" for n in range(1400)) + " dog") == ["Has a dog"]


def test_every_search_is_complete_among_owners_on_the_same_topics(api, host):
    for owner in range(50):
        for topic in ("billing", "shipping", "returns"):
            remember(host, f"Asked about {topic} as customer{owner}", owner=f"o{owner}")
    for turn in range(100):
        found = api.recalled("asked", owner=f"o{turn % 50}")
        assert [text.split()[-1] for text in found] == [f"customer{turn % 50}"] * 3


def test_staff_search_says_when_it_is_capped(host):
    for owner in "abc":
        remember(host, "Has a dog", owner=owner)
    assert [(len(ids), more) for ids, more in (matching_ids("dogs", 2), matching_ids("dogs", 3))] == [
        (2, True),
        (3, False),
    ]
