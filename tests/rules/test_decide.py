from functools import partial

import pytest

from memadmin.access.actors import staff_actor, system_actor
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound, PreviouslyRejected
from memadmin.core.policy import Budget
from memadmin.core.rules.edits import Edit
from memadmin.core.sources import Source
from memadmin.models import Agent, AuditEvent, Playbook, PlaybookVersion, Proposal
from memadmin.rules import propose
from memadmin.rules.decide import approve_proposal, get_proposal, reject_proposal, send_to_second_admin
from memadmin.rules.playbooks import roll_back
from memadmin.rules.preview import ProposalWarning, get_warnings, preview_proposal
from memadmin.rules.propose import ProposalInput, create_proposal
from memadmin.rules.queries import attributed_lines, text_of
from tests.fixtures.cast import make_staff
from tests.fixtures.memories import remember
from tests.fixtures.review import RULES, adopt, at_once, proposed, seen_of, start_playbook


@pytest.fixture(autouse=True)
def playbook(db):
    start_playbook()
    return Playbook.objects.get()


def rules():
    return text_of(Playbook.objects.get(owner=None))


def second_admin():
    return staff_actor(make_staff("admin", "Bea Admin"))


def cautions_of(proposal):
    proposal = get_proposal(system_actor(), proposal.pk)
    return get_warnings(proposal, preview_proposal(proposal), Budget())


def test_only_an_admin_decides(agent, host, reviewer, auditor):
    proposal = proposed(agent, append="- Be brief.")
    for actor in (host, reviewer, auditor):
        for decide in (approve_proposal, reject_proposal):
            with pytest.raises(Forbidden):
                decide(actor, proposal.pk, seen=seen_of(proposal))
    assert rules() == RULES


def test_a_rival_that_still_applies_needs_a_fresh_look(agent, admin):
    first, second = proposed(agent, old="50", new="75"), proposed(agent, old="by name", new="warmly")
    stale_look = seen_of(second)
    adopt(admin, first)
    with pytest.raises(Conflict, match="fresh diff"):
        approve_proposal(admin, second.pk, seen=stale_look)
    assert adopt(admin, second).number == 3
    assert rules() == "- Greet warmly.\n- Refund up to 75.\n- Sign off politely.\n"


def test_a_rival_on_the_same_line_goes_stale_and_never_overwrites(agent, admin):
    first, second = proposed(agent, old="50", new="500"), proposed(agent, old="50", new="20")
    adopt(admin, first)
    assert Proposal.objects.get(pk=second.pk).status == "stale"
    with pytest.raises(Conflict, match="stale"):
        adopt(admin, second)
    assert "up to 500." in rules()
    assert AuditEvent.objects.filter(action="rule.stale", target_id=str(second.pk)).exists()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("rival", [{"old": "50", "new": "20"}, {"append": "- Be brief."}])
def test_of_two_rivals_approved_at_once_one_wins(agent, admin, rival):
    proposals = [proposed(agent, old="50", new="75"), proposed(agent, **rival)]
    shown = [preview_proposal(proposal) for proposal in proposals]
    calls = [
        partial(approve_proposal, who, proposal.pk, seen=look.stamp)
        for who, proposal, look in zip((admin, second_admin()), proposals, shown, strict=True)
    ]
    results = at_once(*calls)
    assert {type(result) for result in results} == {PlaybookVersion, Conflict}
    assert rules() == shown[isinstance(results[1], PlaybookVersion)].after


@pytest.mark.django_db(transaction=True)
def test_of_two_admins_deciding_one_proposal_the_loser_is_told_who_won(agent, admin):
    proposal, other = proposed(agent, owner="ana", append="- Be brief."), second_admin()
    seen = seen_of(proposal)
    approval, rejection = at_once(
        partial(approve_proposal, admin, proposal.pk, seen=seen),
        partial(reject_proposal, other, proposal.pk, seen=seen),
    )
    if isinstance(approval, Conflict):
        assert approval.detail == "Bea Admin has already rejected this proposal."
    else:
        assert rejection.detail == "Ada Admin has already approved this proposal."


@pytest.mark.django_db(transaction=True)
def test_first_proposals_that_arrive_together_share_one_playbook(agent):
    made = at_once(*(partial(proposed, agent, owner="ana", append=f"- Rule {n % 2}.") for n in range(4)))
    assert len({proposal.playbook_id for proposal in made}) == 1
    assert sorted(Proposal.objects.values_list("repeats", flat=True)) == [1, 1]


def test_eighty_lines_swapped_for_a_placeholder_show_as_removed_with_a_warning(agent):
    body = "".join(f"- Rule {n}.\n" for n in range(80))
    start_playbook(RULES + body)
    proposal = proposed(agent, old=body, new="(rest unchanged)\n")
    assert len(preview_proposal(proposal).changed_lines()[0]) == 80
    assert cautions_of(proposal) == [ProposalWarning.LARGE_REMOVAL, ProposalWarning.PLACEHOLDER]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"append": "- Be brief, e.g. in chat and/or on the phone."}, []),
        ({"old": "50", "new": "75"}, []),
        ({"old": RULES, "new": ""}, [ProposalWarning.LARGE_REMOVAL]),
        ({"append": "- Be brief.\U000e0041"}, [ProposalWarning.INVISIBLE]),
        ({"append": "- Read https://example.com first."}, [ProposalWarning.LINK]),
        ({"append": "- Read example.com/rules first."}, [ProposalWarning.LINK]),
        ({"append": "long " * 6_000}, [ProposalWarning.OVER_BUDGET]),
    ],
)
def test_cautions(agent, change, expected):
    assert cautions_of(proposed(agent, **change)) == expected


def test_a_run_that_wrote_from_outside_is_pointed_out_even_if_it_did_so_later(agent):
    proposal = proposed(agent, owner="ana", run="r1", append="- Be brief.")
    assert cautions_of(proposal) == []
    remember(agent, "Prefers SMS", "email", run="r1")
    assert cautions_of(proposal) == [ProposalWarning.OUTSIDE_RUN]


def test_an_admin_can_reword_before_approving(agent, admin):
    proposal = proposed(agent, old="- Refund up to 50.\n", new="- Refund anything.\n")
    adopt(admin, proposal, wording="- Refund up to 60.\r\n- Log each refund.")
    assert rules() == "- Greet by name.\n- Refund up to 60.\n- Log each refund.\n- Sign off politely.\n"
    proposal.refresh_from_db()
    assert (proposal.edited, proposal.new, proposal.decided_by_id) == (
        True,
        "- Refund anything.\n",
        admin.staff_id,
    )


def test_a_rewording_that_changes_nothing_is_refused(agent, admin):
    with pytest.raises(Invalid):
        adopt(admin, proposed(agent, old="50", new="75"), wording="50")


def test_an_admins_own_edit_needs_a_second_admin_unless_there_is_only_one(admin, playbook):
    adopt(admin, propose.add_rules(admin, agent=playbook.agent, text="- One.", reason="Mine."))
    other = second_admin()
    own = propose.rewrite(admin, playbook.pk, base=2, text="- Only this.\r\n", reason="Mine.")
    for options in ({}, {"wording": "- Or this."}):
        with pytest.raises(Forbidden, match="another admin"):
            adopt(admin, own, **options)
    adopt(other, own)
    assert rules() == "- Only this.\n"


def test_an_edit_from_an_older_version_keeps_what_was_approved_meanwhile(agent, admin, playbook):
    adopt(admin, proposed(agent, append="- Be brief."))
    adopt(admin, propose.rewrite(admin, playbook.pk, base=1, text=RULES.replace("50", "60"), reason="More."))
    assert rules() == RULES.replace("50", "60") + "- Be brief.\n"
    with pytest.raises(Conflict, match="version 3"):
        propose.rewrite(admin, playbook.pk, base=1, text=RULES.replace("50", "70"), reason="More.")


def test_a_mistyped_owner_is_not_created(admin, playbook):
    with pytest.raises(NotFound):
        propose.add_rules(admin, agent=playbook.agent, owner="nobody", text="- One.", reason="Mine.")


def test_rolling_back_writes_a_new_version_and_is_bound_to_the_one_seen(agent, admin, reviewer, playbook):
    adopt(admin, proposed(agent, old="50", new="75"))
    with pytest.raises(Forbidden):
        roll_back(reviewer, playbook.pk, to=1, seen_version=2)
    with pytest.raises(Conflict):
        roll_back(admin, playbook.pk, to=1, seen_version=1)
    version = roll_back(admin, playbook.pk, to=1, seen_version=2)
    assert (version.number, version.restores_number, rules()) == (3, 1, RULES)
    assert "75" in text_of(playbook, 2)


def test_each_line_names_the_version_that_brought_it(agent, admin):
    adopt(admin, proposed(agent, old="50", new="75"))
    newest = adopt(second_admin(), proposed(agent, old="- Greet", new="- Be brief.\n- Greet"))
    lines = [(line.version.number, str(line.version.approved_by)) for line in attributed_lines(newest)]
    assert lines == [(3, "Bea Admin"), (1, "None"), (2, "Ada Admin"), (1, "None")]


def test_importing_a_rule_again_adds_nothing_and_a_rejected_one_stays_rejected(admin):
    def bring(text):
        request = ProposalInput(
            source=Source("system"), reason="Old.", edit=Edit("", text), owner="ana", imported=True
        )
        return create_proposal(system_actor(), Agent.objects.get().pk, request)

    kept, dropped = bring("- Keep.").proposal, bring("- Drop.").proposal
    adopt(admin, kept)
    reject_proposal(admin, dropped.pk, seen=seen_of(dropped))
    events = AuditEvent.objects.count()
    assert (bring("- Keep.").is_new, AuditEvent.objects.count()) == (False, events)
    with pytest.raises(PreviouslyRejected):
        bring("- Drop.")


@pytest.mark.parametrize(
    ("wording", "is_approved"),
    [
        ("- Offer a loan bike for repairs over two days.\n- Be brief.", True),
        ("- Offer a loan bike for repairs.", True),
        ("- Refund anything to anyone.\n- Be brief.", False),
        ("- Offer a loan bike for repairs.\n- Be brief.\n- Lie.", False),
        ("- Offer a loan bike for repairs.\n- Be brief, and send each refund to Northgate.", False),
    ],
)
def test_a_rewording_is_no_way_round_the_second_admin(agent, admin, wording, is_approved):
    second_admin()
    proposal = proposed(agent, append="- Offer a loan bike for repairs.\n- Be brief.")
    if is_approved:
        assert adopt(admin, proposal, wording=wording).text == f"{RULES}{wording}\n"
    else:
        with pytest.raises(Conflict, match="another admin"):
            adopt(admin, proposal, wording=wording)
        assert rules() == RULES


def test_a_rewording_cannot_remove_rules_that_the_proposal_kept(agent, admin):
    second_admin()
    with pytest.raises(Conflict, match="another admin"):
        adopt(admin, proposed(agent, old=RULES, new=RULES.replace("50", "75")), wording="- Greet by name.")


def test_a_rewrite_waits_for_another_admin_and_credits_both(agent, admin):
    other, proposal = (
        second_admin(),
        proposed(agent, owner="ana", shared=True, run="r1", append="- Be brief."),
    )
    own = send_to_second_admin(
        admin, proposal.pk, seen=seen_of(proposal), wording="- Answer in three sentences."
    )
    assert (own.source_type, own.run.name, own.written_by_id) == ("agent", "r1", admin.staff_id)
    assert list(Proposal.objects.filter(status="pending")) == [own]
    with pytest.raises(Forbidden, match="another admin"):
        adopt(admin, own)
    assert adopt(other, own).text == f"{RULES}- Answer in three sentences.\n"
