import json

import pytest

from memadmin.access.actors import system_actor
from memadmin.models import Playbook, Proposal
from memadmin.rules.propose import move_section, rewrite
from tests.fixtures.memories import remember
from tests.fixtures.merging import merge, split
from tests.fixtures.review import adopt, proposed, start_procedure

pytestmark = pytest.mark.django_db
SYSTEM = system_actor()


@pytest.fixture
def merged(agent):
    for name in ("zd", "cus"):
        remember(agent, "Likes tea", owner=name)
    adopt(SYSTEM, proposed(agent, owner="zd", append="- Be brief.\n## Visits\n- Ring zqxbell."))
    merge()


def move(base=1, last=3):
    playbook = Playbook.objects.get(name="")
    fields = {"name": "visits", "description": "For a visit.", "reason": "Room."}
    return move_section(SYSTEM, playbook.pk, base=base, first=2, last=last, **fields)


def body(api, owner):
    return api.get("/procedures/visits", owner=owner).json().get("body")


def exported(api, owner):
    return json.dumps(json.loads(api.get("/export", owner=owner).getvalue()))


@pytest.mark.parametrize("approved_first", [True, False])
def test_a_move_goes_with_its_playbook_in_a_split(api, merged, approved_first):
    proposal = move()
    if approved_first:
        adopt(SYSTEM, proposal)
    split()
    if not approved_first:
        adopt(SYSTEM, proposal)
    assert (body(api, "zd"), body(api, "cus")) == ("## Visits\n- Ring zqxbell.\n", None)
    assert api.get("/context", owner="zd").json()["rules"]["owner"] == "- Be brief.\n"
    assert ("zqxbell" in exported(api, "zd"), "zqxbell" in exported(api, "cus")) == (True, False)


def test_the_others_line_leaves_a_section_that_has_moved(api, agent, merged):
    adopt(SYSTEM, proposed(agent, owner="cus", append="- Mind the zqxdog."))
    adopt(SYSTEM, move(base=2, last=4))
    split()
    assert body(api, "zd") == "## Visits\n- Ring zqxbell.\n"
    assert "zqxdog" not in exported(api, "zd")
    assert Proposal.objects.get(status="pending").new == "- Mind the zqxdog."


def test_an_admins_edit_stays_with_the_procedure_and_the_others_is_taken_back(api, agent):
    for name in ("zd", "cus"):
        remember(agent, "Likes tea", owner=name)
    procedure = start_procedure("visits", body="Knock.", owner="zd")
    merge()
    adopt(
        SYSTEM,
        rewrite(SYSTEM, procedure.pk, base=1, text="description: Visits.\n\nRing zqxbell.\n", reason="."),
    )
    adopt(SYSTEM, proposed(agent, owner="cus", procedure="visits", description="For any visit."))
    split()
    assert (body(api, "zd"), body(api, "cus")) == ("Ring zqxbell.\n", None)
    assert "zqxbell" not in exported(api, "cus")
