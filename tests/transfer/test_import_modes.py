from io import StringIO

import pytest
from django.core.management import call_command

from tests.fixtures.imports import held

ALLERGIES = """owner,subject,text
ana,allergy,Allergic to peanuts
bo,allergy,None
ana,Allergy,Also allergic to shellfish
"""
MOVE = """owner,subject,text,observed_at
ana,city,Lives in Oslo,2025-01-01
ana,city,No longer lives in Oslo,2025-06-01
"""


@pytest.mark.parametrize("trust", [False, True])
def test_the_preview_warns_when_rows_replace_each_other(load, trust):
    [warning] = load(ALLERGIES, dry_run=True, trust=trust).warnings
    assert warning.startswith("1 row replaces another row")
    assert "line 4 replaces line 2" in warning


@pytest.mark.parametrize("mode", ["add", "auto"])
def test_both_are_kept_in_another_mode_and_importing_again_adds_nothing(load, mode):
    assert load(ALLERGIES, trust=True, mode=mode).warnings == []
    assert held("status") == [("active",)] * 3
    assert load(ALLERGIES, trust=True, mode=mode).counts == {"repeated": 3}


def test_auto_replaces_what_has_changed_and_says_so(load):
    report = load(MOVE, trust=True, mode="auto")
    assert held("text", status="active") == [("No longer lives in Oslo",)]
    assert "line 3 replaces line 2" in report.warnings[0]
    assert load(MOVE, trust=True, mode="auto").added == 0


def test_the_command_replaces_unless_it_is_given_a_mode(db, tmp_path):
    path, said = tmp_path / "rows.csv", StringIO()
    path.write_text(ALLERGIES)
    call_command("import", str(path), "--trust", "--dry-run", stdout=said)
    assert "(--mode add)" in said.getvalue()
    call_command("import", str(path), "--trust", "--mode", "add", stdout=said)
    assert held("status") == [("active",)] * 3
