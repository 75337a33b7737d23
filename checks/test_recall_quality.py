"""Hit rates on recall.json, where a question is a hit if a returned memory shares one of its turns, and how well
`relevance` tells the questions that an owner's memories answer from those that they do not."""

import csv
import json
import os
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from memadmin.core.sources import Source
from memadmin.recall.embeddings import DEFAULT_MODEL, why_unavailable
from memadmin.store.change import owner_transaction
from memadmin.store.write.pipeline import Write, write_many
from tests.fixtures.api import Api
from tests.fixtures.cast import make_agent

# Ranking was developed on the first three conversations. Do not tune it to the others.
DEVELOPED_ON = 3
THRESHOLDS = (0.25, 0.4, 0.6)


@pytest.fixture
def use(db, settings):
    def use(model):
        settings.EMBEDDING_MODEL = model
        assert not (model and why_unavailable())
        return Api(), make_agent()

    return use


def write(host, owner, texts):
    with owner_transaction(host, owner, "memory.write", create=True) as change:
        written = write_many(change, [Write(text=text, source=Source("user")) for text in texts])
    return [str(result.memory.pk) for result in written]


def ask(api, owner, query):
    return api.post("/recall", owner=owner, query=query).json()["memories"]


def best_relevance(found):
    return max((memory["relevance"] for memory in found), default=0)


def speakers(conversation):
    firsts = Counter(re.match(r"\w*", memory["text"])[0] for memory in conversation["memories"])
    return [name for name, _ in firsts.most_common(2)]


def questions_about(conversation, other):
    """The other conversation's questions, with this one's names. A few happen to have an answer."""
    names = dict(zip(speakers(other), speakers(conversation), strict=True))
    return [re.sub(r"\w+", lambda word: names.get(word[0], word[0]), q["query"]) for q in other["questions"]]


def measure(api, host, conversations):
    ranks, answerable, unanswerable = [], [], []
    for conversation, other in zip(conversations, [*conversations[1:], conversations[0]], strict=True):
        owner, memories, turns = conversation["owner"], conversation["memories"], {}
        for memory, pk in zip(memories, write(host, owner, [m["text"] for m in memories]), strict=True):
            turns.setdefault(pk, set()).update(memory["turns"])
        for question in conversation["questions"]:
            found, wanted = ask(api, owner, question["query"]), set(question["turns"])
            ranks.append(next((rank for rank, m in enumerate(found, 1) if turns[m["id"]] & wanted), None))
            if any(wanted & held for held in turns.values()):
                answerable.append(best_relevance(found))
        unanswerable += [best_relevance(ask(api, owner, q)) for q in questions_about(conversation, other)]
    return ranks, answerable, unanswerable


def hit_rates(ranks):
    return {k: round(100 * fmean(bool(rank and rank <= k) for rank in ranks), 1) for k in (1, 5, 10)}


def separation(answerable, unanswerable):
    """The area under the ROC curve, and a line that gives it with what each threshold keeps."""
    area = fmean((yes > no) + (yes == no) / 2 for yes in answerable for no in unanswerable)
    kept = (
        f"{least}: {fmean(r >= least for r in answerable):.0%} / {fmean(r >= least for r in unanswerable):.0%}"
        for least in THRESHOLDS
    )
    return area, f"AUC {area:.2f}; answerable / unanswerable kept at {', '.join(kept)}"


@pytest.mark.parametrize(("model", "target", "least_area"), [("", 66, 0.75), (DEFAULT_MODEL, 74, 0.85)])
def test_conversations(use, capsys, model, target, least_area):
    api, host = use(model)
    conversations = json.loads((Path(os.environ["CHECK_DATA"]) / "recall.json").read_text())
    parts = {"developed on": conversations[:DEVELOPED_ON], "held out": conversations[DEVELOPED_ON:]}
    results = {name: measure(api, host, part) for name, part in parts.items() if part}
    results["all"] = [
        [each for part in column for each in part] for column in zip(*results.values(), strict=True)
    ]
    with capsys.disabled():
        for name, (ranks, *relevances) in results.items():
            print(f"\n{model or 'words only'}, {name}: {len(ranks)} questions, hit@k {hit_rates(ranks)}")
            print(separation(*relevances)[1])
    ranks, *relevances = results["all"]
    assert hit_rates(ranks)[10] >= target
    assert separation(*relevances)[0] >= least_area


@pytest.mark.parametrize(("model", "least_area"), [("", 0.55), (DEFAULT_MODEL, 0.9)])
def test_short_facts(use, capsys, model, least_area):
    """Model-written facts, ten to an owner. Each owner is asked every question, mostly in other words."""
    api, host = use(model)
    with Path(__file__).with_name("support_facts.tsv").open() as file:
        pairs = list(csv.DictReader(file, delimiter="\t"))
    answerable, unanswerable = [], []
    for start in range(0, len(pairs), 10):
        own = pairs[start : start + 10]
        write(host, f"o{start}", [pair["fact"] for pair in own])
        for pair in pairs:
            found = ask(api, f"o{start}", pair["question"])
            if pair in own:
                answerable.append(best_relevance(m for m in found if m["text"] == pair["fact"]))
            else:
                unanswerable.append(best_relevance(found))
    area, line = separation(answerable, unanswerable)
    with capsys.disabled():
        print(f"\n{model or 'words only'}, short facts: {line}")
    assert area >= least_area
