import pytest

from memadmin.client.langgraph import MemadminStore
from tests.fixtures.conflicts import ask
from tests.fixtures.embeddings import build_model
from tests.fixtures.memories import remember


@pytest.fixture(params=["words", "meaning"])
def _either_way(request, settings, tmp_path):
    if request.param == "meaning":
        groups = [["ord", "order"], ["dog", "puppy"], ["tea"], ["late"], ["green"], ["sugar"], ["milk"]]
        settings.EMBEDDING_MODEL = build_model(tmp_path / "model", groups)


def relevances(api, query, part="memories", **fields):
    return {
        m["text"]: m["relevance"]
        for m in api.post("/recall", owner="ana", query=query, **fields).json()[part]
    }


@pytest.mark.usefixtures("_either_way")
def test_the_best_of_poor_matches_is_not_relevant(api):
    poor = "Spilt green tea with milk and sugar"
    api.stored(poor)
    query = "late late dog order tea tracking courier"
    assert 0 < relevances(api, query)[poor] < 0.35
    assert relevances(api, query, min_relevance=0.35) == {}
    assert relevances(api, "green tea", min_relevance=1) == {poor: 1}


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize(
    ("asked", "other"),
    [
        ("ORD-1234", "ORD-9999"),
        ("#48213", "#48214"),
        ("ana@example.com", "ben@example.com"),
        ("INC-42", "inc 43"),
    ],
)
def test_another_identifier_is_not_relevant(api, asked, other):
    api.stored(f"Order {other} is late")
    assert relevances(api, asked, min_relevance=0.01) == {}
    assert relevances(api, f"Is order {asked} late?", min_relevance=0.2) == {}
    api.stored(f"{asked} went with the dog")
    assert relevances(api, asked, min_relevance=0.01) == {f"{asked} went with the dog": 1}
    assert api.recalled(f"Is order {asked} late?")[0] == f"{asked} went with the dog"


def test_a_paraphrase_is_relevant_with_a_model(api, settings, tmp_path):
    settings.EMBEDDING_MODEL = build_model(tmp_path / "model", [["dog", "puppy"]])
    api.stored("Has a dog")
    assert relevances(api, "puppy")["Has a dog"] > 0.9


def test_a_threshold_never_keeps_a_fact_without_what_may_replace_it(api, host):
    ask(host, older="Lives in Leeds", newer="Has a flat in Bath")
    api.stored("Went to York", "email", subject="about Lives in Leeds")
    api.stored("Leeds has a market", "email")
    assert relevances(api, "lives Leeds", min_relevance=0.9) == {"Has a flat in Bath": 1, "Lives in Leeds": 1}
    api.stored("Green tea", subject="drink")
    api.stored("Coffee", "email", subject="drink")
    assert relevances(api, "green tea", "claims", min_relevance=0.9) == {"Coffee": 1}
    assert relevances(api, "lives Leeds", "claims", min_relevance=0.9) == {"Went to York": 1}


def test_the_langgraph_store_can_leave_out_poor_matches(memadmin):
    namespace = ("memories", "ana")
    store = MemadminStore(source="system", client=memadmin, min_relevance=0.7)
    for text in ("Green tea", "Black tea", "Has a dog"):
        store.put(namespace, text, {"content": text})
    assert [item.key for item in store.search(namespace, query="green tea")] == ["Green tea"]
    assert len(store.search(namespace)) == 3


@pytest.mark.parametrize("query", ["bike repair invoice over 500", "bike repair invoice from 2024"])
def test_an_amount_or_a_year_is_no_identifier(api, query):
    api.stored("The bike repair invoice was 820, number 7731")
    assert len(relevances(api, query, min_relevance=0.5)) == 1


def test_a_name_that_every_fact_has_makes_none_relevant(api, host, settings, tmp_path):
    hobbies = [f"hobby{letter}" for letter in "abcdefghijklmnopqrst"]
    settings.EMBEDDING_MODEL = build_model(
        tmp_path / "model", [[word] for word in ("ana", "shoes", *hobbies)]
    )
    for hobby in hobbies:
        remember(host, f"Ana {hobby}")
    assert 0 < max(relevances(api, "Ana shoes").values()) < 0.25
    assert list(relevances(api, "Ana hobbyc", min_relevance=0.25)) == ["Ana hobbyc"]
