import random
from contextlib import suppress

import pytest

from memadmin.access.actors import staff_actor, system_actor
from memadmin.core.errors import Conflict, Forbidden, Invalid
from memadmin.core.rules.procedures import Section, sections
from memadmin.models import Playbook, Proposal
from memadmin.rules import decide
from memadmin.rules.playbooks import plan_rollback, roll_back
from memadmin.rules.propose import move_section, rewrite
from memadmin.rules.queries import text_of
from tests.fixtures.cast import make_staff
from tests.fixtures.review import adopt, start_playbook, start_procedure

pytestmark = pytest.mark.django_db
SECTION = "## Refunds\n- Check the order.\n- Pay.\n\n"
BEFORE = f"## Tone\n- Be kind.\n\n{SECTION}## Repairs\n- Book it.\n"
AFTER = BEFORE.replace(SECTION, "")
MOVED = "description: For a refund.\n\n## Refunds\n- Check the order.\n- Pay.\n"


def move(actor, **changes):
    fields = {"base": 1, "first": 4, "last": 7, "name": "refunds", "description": "For a refund."}
    return move_section(actor, Playbook.objects.get(name="").pk, reason="Room.", **fields | changes)


@pytest.fixture
def proposal(admin):
    start_playbook(BEFORE)
    return move(admin)


def texts():
    return tuple(text_of(each) for each in Playbook.objects.order_by("name"))


def back(admin, name, to):
    playbook = Playbook.objects.get(name=name)
    stamp = plan_rollback(playbook, to).stamp
    roll_back(admin, playbook.pk, to=to, seen_version=playbook.version, seen_plan=stamp)


def edit(admin, name, text):
    playbook = Playbook.objects.get(name=name)
    adopt(admin, rewrite(admin, playbook.pk, base=playbook.version, text=text, reason="Better."))


def test_sections_hold_their_subsections_and_a_comment_in_code_is_no_heading():
    text = "Intro\n# A\n## B #\n```\n# not one\n```\n## C\n# D\nLast"
    assert sections(text) == [Section("A", 2, 7), Section("B", 3, 6), Section("C", 7, 7), Section("D", 8, 9)]


def test_a_second_admin_makes_both_changes_with_one_approval(admin, proposal):
    other = staff_actor(make_staff("admin", "Bo Second"))
    with pytest.raises(Forbidden):
        adopt(admin, proposal)
    assert texts() == (BEFORE, "")
    adopt(other, proposal)
    assert texts() == (AFTER, MOVED)


def test_a_failure_half_way_makes_neither(admin, proposal, monkeypatch):
    real = decide.add_version

    def only_the_procedure(actor, playbook, *more):
        if not playbook.name:
            raise OSError
        return real(actor, playbook, *more)

    monkeypatch.setattr(decide, "add_version", only_the_procedure)
    with pytest.raises(OSError):  # noqa: PT011
        adopt(admin, proposal)
    assert (texts(), Proposal.objects.get().status) == ((BEFORE, ""), "pending")


@pytest.mark.parametrize(
    "meanwhile", [lambda: start_procedure("refunds"), lambda: start_playbook(BEFORE.replace("Pay", "Repay"))]
)
def test_it_goes_stale_if_the_name_is_taken_or_the_section_changes(proposal, meanwhile):
    meanwhile()
    proposal.refresh_from_db()
    assert proposal.status == "stale"


def test_a_change_elsewhere_is_kept(admin, proposal):
    start_playbook(BEFORE.replace("kind", "brief"))
    adopt(admin, proposal)
    assert texts() == (AFTER.replace("kind", "brief"), MOVED)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"last": 10}, "between 1 and 9"),
        ({"first": 3, "last": 3}, "blank"),
        ({"name": ""}, "lower-case"),
        ({"description": ""}, "'description' is empty"),
    ],
)
def test_a_move_that_cannot_be_made_names_the_cause(admin, changes, cause):
    start_playbook(BEFORE)
    with pytest.raises(Invalid, match=cause):
        move(admin, **changes)
    assert texts() == (BEFORE,)


def test_it_cannot_be_reworded(admin, proposal):
    with pytest.raises(Invalid, match="keeps the section's wording"):
        adopt(admin, proposal, wording="- Other.")


@pytest.mark.parametrize(("name", "to"), [("", 1), ("refunds", 0)])
def test_rolling_back_either_side_undoes_both_once_that_has_been_shown(admin, proposal, name, to):
    adopt(admin, proposal)
    playbook = Playbook.objects.get(name=name)
    with pytest.raises(Conflict, match="what else changes"):
        roll_back(admin, playbook.pk, to=to, seen_version=playbook.version)
    back(admin, name, to)
    assert texts() == (BEFORE, "")
    back(admin, "", 2)
    assert texts() == (AFTER, MOVED)


def test_the_section_returns_to_its_place_among_later_rules(admin, proposal):
    adopt(admin, proposal)
    edit(admin, "", f"{AFTER}- Quote a time.\n")
    back(admin, "refunds", 0)
    assert texts() == (f"{BEFORE}- Quote a time.\n", "")


def test_a_procedure_that_has_grown_stays_when_the_playbook_is_rolled_back(admin, proposal):
    adopt(admin, proposal)
    edit(admin, "refunds", f"{MOVED}- Tell them.\n")
    back(admin, "", 1)
    assert texts() == (BEFORE, f"{MOVED}- Tell them.\n")


def test_a_procedure_that_was_removed_on_purpose_stays_removed(admin, proposal):
    adopt(admin, proposal)
    edit(admin, "", f"{AFTER}- More.\n")
    edit(admin, "refunds", "")
    back(admin, "", 2)
    assert texts() == (AFTER, "")


@pytest.mark.parametrize("seed", range(5))
def test_no_run_of_rollbacks_loses_the_section(admin, proposal, seed):
    dice = random.Random(seed)
    adopt(system_actor(), proposal)
    for step in range(14):
        playbook = dice.choice(Playbook.objects.order_by("name"))
        if dice.random() < 0.25 and text_of(playbook):
            edit(admin, playbook.name, f"{text_of(playbook)}- Rule {step}.\n")
        else:
            # The playbook's version 0 never had the section.
            with suppress(Invalid):
                back(admin, playbook.name, dice.randint(0 if playbook.name else 1, playbook.version))
        assert any("- Check the order.\n- Pay.\n" in text for text in texts())
