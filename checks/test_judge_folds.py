"""Observations from real conversations are long, and many look alike. Few of them say the same."""

import json
import os
from pathlib import Path

import pytest

from memadmin.core.sources import Source
from memadmin.models import Repeat
from memadmin.recall.embeddings import DEFAULT_MODEL, why_unavailable
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.cast import make_agent


@pytest.mark.parametrize("model", ["", DEFAULT_MODEL])
def test_few_real_observations_are_folded(db, settings, capsys, model):
    settings.EMBEDDING_MODEL = model
    assert not (model and why_unavailable())
    host, written = make_agent(), 0
    for conversation in json.loads((Path(os.environ["CHECK_DATA"]) / "recall.json").read_text()):
        for memory in conversation["memories"]:
            with owner_transaction(host, conversation["owner"], "memory.write", create=True) as change:
                write_many(change, [Write(text=memory["text"], source=Source("user"), mode="auto")])
            written += 1
    folds = list(Repeat.objects.exclude(text="").values_list("memory__text", "text"))
    with capsys.disabled():
        print(f"\n{model or 'words only'}: {len(folds)} of {written} folded")
        print(*(f"  {kept} < {folded}" for kept, folded in folds), sep="\n")
    assert len(folds) <= written * 0.003
