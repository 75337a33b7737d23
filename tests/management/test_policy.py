import json
from io import StringIO

from django.core.management import call_command

from memadmin.access.policy import current_policy
from memadmin.core.policy import Policy
from memadmin.core.triage.rules import PRESETS
from memadmin.upkeep.policy import versions
from tests.fixtures.triage import triage_rule, use_rules


def preset(name):
    out, err = StringIO(), StringIO()
    call_command("policy", "preset", name, "--json", stdout=out, stderr=err)
    return json.loads(out.getvalue()), err.getvalue()


def test_a_preset_changes_only_the_triage_rules_and_only_once(admin):
    assert preset("strict")[0] == {"preset": "strict", "version": 0, "changed": False}
    versions.save(
        admin, Policy(fact_days=9, trusted_types=("user", "web")), based_on=0, despite_failures=True
    )
    assert [preset("balanced")[0]["changed"] for _ in range(2)] == [True, False]
    assert (current_policy().fact_days, current_policy().triage_rules) == (9, PRESETS["balanced"])


def test_it_names_the_rules_that_it_replaces(db):
    use_rules(triage_rule(id="mine"))
    assert "Mine" in preset("strict")[1]
    assert current_policy().triage_rules == ()
