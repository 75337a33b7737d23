"""Whatever people do with a memory, and when that is undone, each row keeps the readers that it was written for."""

from memadmin.access.actors import owner_actor
from memadmin.models import Memory, Repeat
from memadmin.pages.edit import ExpectedVersion, edit_page
from memadmin.pages.index_fixes import shorten_fact
from memadmin.privacy.portal import actions as portal
from memadmin.review.claims.decide import approve_beside, approve_claim
from memadmin.review.claims.reword import Rewording
from memadmin.review.memories.edit import MemoryInput, correct_memory, restore_memory, retract_memory
from memadmin.review.undo import undo_operation
from tests.fixtures.audiences import believed, put_page, row_of
from tests.fixtures.conflicts import ALLERGY, PARAPHRASE, store_wording
from tests.fixtures.merging import merge, split
from tests.fixtures.review import stamp

READERS = {"audience": ["sales"], "internal": True}


def readers():
    return {(*(row.audience or ()), row.internal) for row in Memory.objects.all()}


def test_a_fact_that_staff_approve_edit_correct_and_restore(sales, admin, stays_sound):
    def claim(text):
        return row_of(sales.stored(text, "agent", subject="floor", **READERS))

    first = claim("Wants 20% off")
    undo_operation(admin, [approve_claim(admin, first.pk, seen=stamp(first)).operation])
    edited = approve_claim(admin, first.pk, seen=stamp(first), rewording=Rewording("Wants 19% off")).memory
    moved = correct_memory(admin, edited.pk, MemoryInput(text="Wants 18% off", subject="price"))
    undo_operation(admin, [moved.operation])
    shortened = shorten_fact(admin, edited, "19% off").memory
    retract_memory(admin, shortened.pk)
    restore_memory(admin, shortened.pk)
    second = claim("Wants free delivery")
    approve_beside(admin, second.pk, seen=stamp(second), rewording=Rewording("Free delivery"))
    assert (believed(sales), readers()) == (["19% off", "Free delivery"], {("sales", True)})


def test_a_fact_that_the_customer_confirms_and_corrects(sales, stays_sound):
    claim = row_of(sales.stored("Compares us with Acme", "agent", audience=["sales"]))
    customer = owner_actor(claim.owner)
    portal.confirm_memory(customer, claim.pk, stamp(claim))
    portal.correct_memory(customer, claim.pk, "Compares us with Apex")
    assert (believed(sales), readers()) == (["Compares us with Apex"], {("sales", False)})


def test_a_wording_that_is_folded_and_then_stored(sales, admin, stays_sound):
    sales.stored(ALLERGY, mode="auto", **READERS)
    sales.stored(PARAPHRASE, mode="auto")
    store_wording(admin, Repeat.objects.get())
    assert (believed(sales), readers()) == ([ALLERGY, PARAPHRASE], {("sales", True)})


def test_a_page_that_is_drafted_merged_and_renamed(sales, admin, stays_sound):
    put_page(sales, "deal.md", "a\nb\nc\n", **READERS)
    draft = row_of(put_page(sales, "deal.md", "A\nb\nc\n", "other", {"type": "agent"}).json()["memory"])
    put_page(sales, "deal.md", "a\nb\nC\n")
    page = approve_claim(admin, draft.pk, seen=stamp(draft)).memory
    edit_page(admin, ExpectedVersion(page, len(page.text)), "/memories/old.md", page.text)
    assert (believed(sales), readers()) == (["A\nb\nC\n"], {("sales", True)})


def test_owners_who_are_merged_and_split(sales, chat):
    sales.stored("Wants 15% off", subject="floor", **READERS)
    chat.stored("Wants 5% off", subject="floor", owner="cus")
    merge("ana")
    assert believed(chat) == ["Wants 5% off"]
    sales.stored("Wants 12% off", subject="limit", **READERS)
    split("ana")
    assert (believed(chat), believed(sales)) == ([], ["Wants 12% off", "Wants 15% off"])
    assert Memory.objects.filter(internal=True).count() == 2
