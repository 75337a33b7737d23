"""Hit rates on recall.json: a question is a hit if a returned memory shares one of its turns."""

import json
import os
from pathlib import Path

import pytest

from memadmin.core.sources import Source
from memadmin.recall.embeddings import why_unavailable
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.api import Api
from tests.fixtures.cast import make_agent


def ranks_of_first_hits():
    api, host, ranks = Api(), make_agent(), []
    for conversation in json.loads((Path(os.environ["CHECK_DATA"]) / "recall.json").read_text()):
        owner, turns = conversation["owner"], {}
        with owner_transaction(host, owner, "memory.write", create=True) as change:
            written = write_many(
                change, [Write(text=m["text"], source=Source("user")) for m in conversation["memories"]]
            )
        for memory, result in zip(conversation["memories"], written, strict=True):
            turns.setdefault(str(result.memory.pk), set()).update(memory["turns"])
        for question in conversation["questions"]:
            found = api.post("/recall", owner=owner, query=question["query"]).json()["memories"]
            hits = (rank for rank, m in enumerate(found, 1) if turns[m["id"]] & set(question["turns"]))
            ranks.append(next(hits, None))
    return ranks


@pytest.mark.parametrize(("model", "target"), [("", 64.5), ("Xenova/all-MiniLM-L6-v2", 71.5)])
def test_hit_rate(db, settings, capsys, model, target):
    settings.EMBEDDING_MODEL = model
    assert not (model and why_unavailable())
    ranks = ranks_of_first_hits()
    rates = {k: round(100 * sum(bool(r and r <= k) for r in ranks) / len(ranks), 1) for k in (1, 5, 10)}
    with capsys.disabled():
        print(f"\n{model or 'words only'}: {len(ranks)} questions, hit@k {rates}")
    assert rates[10] >= target
