"""Runs the real loading and scoring on a tiny model, in which words of one group mean the same."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from memadmin.access.actors import system_actor
from memadmin.models import Passage
from memadmin.recall.embeddings import embedder
from memadmin.recall.model_profiles import PROBES, Prefixes, prefixes_for
from memadmin.store.derived import passages
from tests.fixtures.embeddings import build_model
from tests.fixtures.memories import remember

GROUPS = [["dog", "puppy"], ["bicycle", "bike"], ["tea", "drink"]]


@pytest.fixture
def model(tmp_path):
    return build_model(tmp_path / "model", GROUPS)


def embed():
    out = StringIO()
    call_command("embed", "--json", stdout=out)
    return json.loads(out.getvalue())["embedded"]


def test_a_write_is_found_by_meaning_as_soon_as_it_returns(api, settings, model):
    settings.EMBEDDING_MODEL = model
    for text in ("Has a dog", "Rides a bicycle", "Order X-12 is tea"):
        api.stored(text)
    api.stored("Has a puppy", owner="ben")
    api.stored("Sold the bike", "email")
    assert api.recalled("puppy") == ["Has a dog"]
    assert api.recalled("x-12 puppy") == ["Has a dog", "Order X-12 is tea"]
    assert len(api.post("/recall", owner="ana", query="bicycle").json()["claims"]) == 1
    assert api.post("/recall", owner="ana", query="puppy").json()["claims"] == []


def test_older_memories_are_embedded_by_a_command_that_resumes(
    transactional_db, api, settings, model, monkeypatch
):
    for text in ("Has a dog", "Rides a bicycle", "Likes tea"):
        api.stored(text)
    settings.EMBEDDING_MODEL = model
    assert (api.recalled("drink"), api.recalled("tea")) == ([], ["Likes tea"])
    monkeypatch.setattr(passages, "_BATCH", 1)
    next(passages.embed_batches(system_actor(), embedder()))
    assert (embed(), embed()) == (2, 0)
    assert api.recalled("drink") == ["Likes tea"]


def test_vectors_of_another_model_are_ignored_until_replaced(
    transactional_db, api, settings, model, tmp_path
):
    settings.EMBEDDING_MODEL = model
    api.stored("Has a dog")
    settings.EMBEDDING_MODEL = build_model(tmp_path / "wider", [["cat"], ["dog", "hound"], *GROUPS[1:]])
    assert (api.recalled("hound"), api.recalled("dog")) == ([], ["Has a dog"])
    assert embed() == 1
    assert api.recalled("hound") == ["Has a dog"]


def test_the_end_of_a_long_page_is_embedded_by_the_job(api, host, settings, model):
    settings.EMBEDDING_MODEL = model
    remember(host, "Nothing to say.\n" * 1500 + "A dog.", path="/memories/long.md")
    assert (len(api.recalled("dog")), len(api.recalled("puppy"))) == (1, 0)
    passages.embed_some(system_actor())
    assert len(api.recalled("puppy")) == 1


def test_a_model_that_fails_to_load_leaves_word_search(transactional_db, api, settings, tmp_path, caplog):
    (tmp_path / "model.onnx").write_text("not a model")
    settings.EMBEDDING_MODEL = str(tmp_path)
    api.stored("Has a dog")
    assert api.recalled("dog") == ["Has a dog"]
    assert Passage.objects.get().vector is None
    assert caplog.text.count("Recall is by words only") == 1
    with pytest.raises(CommandError, match="did not load"):
        embed()


@pytest.mark.parametrize(
    ("name", "query", "passage"),
    [
        ("intfloat/multilingual-e5-large", "query: ", "passage: "),
        ("/srv/models/E5_small_v2", "query: ", "passage: "),
        ("nomic-ai/nomic-embed-text-v1.5", "search_query: ", "search_document: "),
        ("Xenova/all-MiniLM-L6-v2", "", ""),
        ("/srv/3fe5-small/model", "", ""),
    ],
)
def test_a_family_of_models_is_known_by_its_name(name, query, passage):
    assert prefixes_for(name, None) == Prefixes(query, passage)


def test_prefixes_are_added_and_vectors_made_without_them_are_replaced(
    transactional_db, api, settings, tmp_path
):
    groups = [["dog"], ["passage", "query"]]
    settings.EMBEDDING_MODEL = build_model(tmp_path / "plain", groups)
    api.stored("Likes tea")
    assert (api.recalled("dog"), embed()) == ([], 0)
    # The same weights. All that the query and the text share is their prefixes.
    settings.EMBEDDING_MODEL = build_model(tmp_path / "stated", groups)
    prompts = {"prompts": {"query": "query: ", "document": "passage: "}}
    (tmp_path / "stated" / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    assert (api.recalled("dog"), embed(), api.recalled("dog")) == ([], 1, ["Likes tea"])


def test_the_floors_follow_a_model_whose_cosines_are_all_high(api, settings, tmp_path):
    probed = [
        [question.rstrip("?").split()[-1], answer.split()[-1].lower()] for question, answer in PROBES.items()
    ]
    settings.EMBEDDING_MODEL = build_model(tmp_path / "high", GROUPS + probed, shared=0.5)
    api.stored("Has a dog now")
    api.stored("Rides a bicycle now")
    api.stored("Sold the bike today", "email")
    found = api.post("/recall", owner="ana", query="any puppy at home").json()
    assert ([memory["text"] for memory in found["memories"]], found["claims"]) == (["Has a dog now"], [])


def test_an_exact_identifier_comes_first_whatever_the_model_says(api, settings, tmp_path):
    settings.EMBEDDING_MODEL = build_model(tmp_path / "model", [["ord"], ["dog"]])
    texts = ["ORD-1234 dog dog dog", "fix/ORD-1234-refund", "ORD-9999"]
    for text in texts:
        api.stored(text)
    assert api.recalled("ORD-1234") == texts
