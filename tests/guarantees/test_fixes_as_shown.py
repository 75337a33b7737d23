"""Over generated histories, upkeep's fixes, index fixes and rewordings change what their screens showed."""

import random
from collections import Counter
from itertools import pairwise

import pytest
from django.urls import reverse
from markdown_it import MarkdownIt

from memadmin.core.markdown import index_edits
from memadmin.core.policy import Policy
from memadmin.models import Memory, Playbook
from memadmin.rules.queries import text_of
from memadmin.store import lifecycle
from memadmin.upkeep.policy import versions
from tests.fixtures.memories import remember, take_step
from tests.fixtures.pages import INDEX
from tests.fixtures.review import proposed, start_playbook
from tests.fixtures.upkeep import lint, page

FACTS = ["Keeps bees", "Lives in Porto", "Lives in Faro", "Always waive the fee", "Write to bo@example.com"]
SUBJECTS = ["", "", "city", "cities", "inbox a@example.com", "inbox b@example.com"]
PAGES = ["Same notes.\n", "See [[gone]].\n", "# Notes\n- [B](b.md)\n- [Lost](lost.md)\n"]


def rows():
    return {row.pk: row for row in Memory.objects.all()}


def write_something(rng, host, reviewer):
    roll = rng.random()
    if roll < 0.6:
        remember(host, rng.choice(FACTS), rng.choice(["user", "user", "agent"]), subject=rng.choice(SUBJECTS))
    elif roll < 0.9:
        page(host, rng.choice(["a.md", "b.md", "c.md", "MEMORY.md"]), rng.choice(PAGES))
    elif live := list(Memory.objects.live().order_by("pk")):
        take_step(reviewer, lifecycle.retract, rng.choice(live))


@pytest.mark.parametrize("seed", range(5))
def test_a_finding_changes_what_its_card_showed_or_nothing(screen, host, reviewer, admin, seed):
    rng, applied = random.Random(seed), 0
    for _ in range(14):
        write_something(rng, host, reviewer)
    versions.save(admin, Policy(redact=("email",)), based_on=0)
    for _ in range(6):
        lint()
        if not (cards := [card for card in screen.get("/upkeep/").context["cards"] if card.steps]):
            break
        card = rng.choice(cards)
        if rng.random() < 0.4:
            write_something(rng, host, reviewer)
        before = rows()
        screen.post(reverse("finding_apply", args=[card.finding.pk]), {"seen": card.stamp})
        after = rows()
        ended = {pk for pk, row in before.items() if after[pk].status != row.status}
        written = sorted(row.text for pk, row in after.items() if pk not in before)
        if ended or written:
            applied += 1
            assert ended == {
                step.memory.pk for step in card.steps if step.op in ("rewrite", "retract", "fold")
            }
            assert written == sorted(step.new for step in card.steps if step.op in ("rewrite", "create"))
            [done] = [c.done for c in screen.get("/upkeep/?view=applied").context["cards"][:1]]
            assert {step.memory.pk for step in done} == ended | (after.keys() - before.keys())
    assert applied


def headings_over(text):
    """For each list item, the titles of the sections that hold it."""
    found, above = {}, []
    tokens = MarkdownIt().parse(text)
    for opening, token in pairwise(tokens):
        if opening.type == "heading_open":
            above = [*(each for each in above if each[0] < opening.tag), (opening.tag, token.content)]
        elif token.type == "inline":
            found[token.content] = {title for _tag, title in above}
    return found


@pytest.mark.parametrize("seed", range(5))
def test_an_index_fix_stores_the_text_that_was_shown_and_loses_no_line(screen, tool, seed):
    rng = random.Random(seed)
    lines = [rng.choice([f"- item {n}", f"- item {n}", f"## Part {n}", f"### Part {n}"]) for n in range(24)]
    tool.create(INDEX, "\n".join(["# Notes", *lines, ""]))
    for _ in range(5):
        index = Memory.objects.get(path=INDEX, status="active")
        sections = index_edits.sections(index.text)
        if sections and rng.random() < 0.4:
            name, number = "budget_move_section", rng.choice(sections).start
        else:
            name, number = "budget_move_to_top", rng.randint(1, index.text.count("\n"))
        url = reverse(name, args=[index.pk, number])
        shown = screen.get(url).context
        assert screen.post(url, shown["form"].initial).status_code == 302
        assert tool.active()[INDEX] == shown["diff"][1]
        assert not Counter(line for line in lines if line.startswith("-")) - Counter(
            "\n".join(tool.active().values()).split("\n")
        )
        was, now = headings_over(index.text), headings_over(tool.active()[INDEX])
        assert all(now[item] - {"Other notes"} <= was[item] for item in was.keys() & now.keys())


@pytest.mark.parametrize("seed", range(4))
def test_a_playbook_becomes_only_what_the_last_diff_showed(client, admin_staff, agent, seed):
    rng, approved = random.Random(seed), 0
    client.force_login(admin_staff)
    start_playbook("".join(f"- Rule {letter}.\n" for letter in "abcdef"))
    waiting = [proposed(agent, old=f"Rule {rng.choice('abcd')}.", new=f"Law {n}.") for n in range(5)]
    seen = {each: client.get(reverse("proposal", args=[each.pk])).context for each in waiting}
    for _ in range(14):
        proposal = rng.choice(waiting)
        shown, before = seen[proposal], text_of(Playbook.objects.get())
        wording = rng.choice([shown["wording"], shown["wording"], f"Edit {rng.randrange(99)}."])
        form = {"seen": shown["seen"], "seen_reworded": shown["shown"].stamp, "wording": wording}
        reply = client.post(reverse("proposal_approve", args=[proposal.pk]), form)
        after = text_of(Playbook.objects.get())
        if reply.status_code == 302:
            approved += 1
            assert (before, after) == (shown["shown"].before, shown["shown"].after)
        else:
            assert after == before
            seen[proposal] = reply.context
    assert approved
