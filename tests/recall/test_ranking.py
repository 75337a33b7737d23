from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from memadmin.core.sources import Source
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.embeddings import build_model
from tests.fixtures.memories import remember


def write_all(host, texts, **fields):
    with owner_transaction(host, "ana", "memory.write", create=True) as change:
        write_many(change, [Write(text=text, source=Source("user"), **fields) for text in texts])


@pytest.mark.parametrize(
    ("trip", "storm", "lifted"),
    [
        ({"run": "a"}, {"run": "a"}, True),
        ({"run": "a"}, {"run": "b"}, False),
        ({}, {}, True),
        ({}, {"observed_at": timezone.now() - timedelta(days=2)}, False),
    ],
)
def test_a_weak_match_rises_beside_a_good_one_from_the_same_conversation(api, host, trip, storm, lifted):
    write_all(host, ["Ana went camping", "Nothing in common"], **trip)
    write_all(host, ["Ana lost the tent in a storm"], **storm)
    write_all(host, [f"Ana owns item{n}" for n in range(40)], run="later")
    found = api.recalled("Ana camping", limit=50)
    assert (found[0], found.index("Ana lost the tent in a storm")) == (
        "Ana went camping",
        1 if lifted else 41,
    )
    assert "Nothing in common" not in found


def test_what_every_fact_shares_does_not_decide_by_meaning(api, host, settings, tmp_path):
    hobbies = [f"hobby{letter}" for letter in "abcdefghijklmnopqrst"]
    groups = [["ana"], ["dog", "puppy"], ["old"], ["grey"], *([hobby] for hobby in hobbies)]
    settings.EMBEDDING_MODEL = build_model(tmp_path / "model", groups)
    write_all(host, ["Ana dog old old grey", *(f"Ana {hobby}" for hobby in hobbies), "Ana Ana Ana Ana grey"])
    # By plain cosine the last is nearest: 0.69 against 0.53.
    assert api.recalled("Ana puppy")[0] == "Ana dog old old grey"


def test_a_date_in_the_question_favours_what_was_observed_then(api, host):
    for place, month, day in (("Rome", 6, 10), ("Oslo", 7, 3), ("Bern", 9, 1)):
        remember(host, f"Trip to {place}", observed_at=datetime(2025, month, day, tzinfo=UTC))
    assert api.recalled("trip") == ["Trip to Bern", "Trip to Oslo", "Trip to Rome"]
    found = api.post("/recall", owner="ana", query="trip in June 2025").json()["memories"]
    assert [memory["text"] for memory in found] == ["Trip to Rome", "Trip to Oslo", "Trip to Bern"]
    assert found[0]["relevance"] == 1 > 0.5 > found[2]["relevance"]
