import json

import pytest
from django.core.management import CommandError

from memadmin.conversations.measure import LABELLED, load_cases
from memadmin.models import (
    Owner,
)
from tests.fixtures.conversations import BEES, command, facts, user


def test_the_measure_counts_what_would_be_written_and_stores_nothing(db, reader, tmp_path):
    known = [{"text": "Keeps bees", "match": ["bees"]}, {"text": "Has asthma", "match": ["asthma"]}]
    (tmp_path / "set").write_text(
        json.dumps({"messages": [user("I keep bees. I wheeze a lot")], "facts": known})
    )
    reader.script = facts(
        BEES, ("I keep bees", "Is a bear"), ("I keep bees", "Is a bee"), ("no", "Has asthma")
    )
    out = command("measure", str(tmp_path / "set"))
    assert "found: 1 of 2 (50%)" in out
    assert "wrong: 2 of 3 (67%)" in out
    assert not Owner.objects.exists()
    (tmp_path / "set").write_text('\n{"messages": []}')
    with pytest.raises(CommandError, match="Line 2: facts"):
        command("measure", str(tmp_path / "set"))


def test_each_label_of_the_shipped_set_matches_its_own_text():
    labels = [known for case in load_cases(LABELLED) for known in (*case.facts, *case.also_true)]
    assert [known.text for known in labels if not known.is_in(known.text)] == []
