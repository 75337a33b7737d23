"""A key that is bound to the main id is given nothing, by any call, of an id that was merged into it."""

from functools import partial

from memadmin.models import Memory, Owner, Playbook, PlaybookVersion
from tests.fixtures.api import Api
from tests.fixtures.audiences import put_page
from tests.fixtures.merging import merge
from tests.guarantees.audiences.test_every_door import MARK, attempt, calls_for, plant, send, traces


def test_no_call_gives_it_the_other_ids_memories_or_changes_them(sales, reader):
    secret = plant(sales, reader, audience=["sales"])
    calls = calls_for(secret)
    Memory.objects.update(audience=None)
    secret.rows = list(Memory.objects.all())
    playbook = Playbook.objects.create(agent=sales.key.agent, owner=Owner.objects.get(), version=1)
    PlaybookVersion.objects.create(
        playbook=playbook, owner=playbook.owner, number=1, text=MARK, created_at=playbook.owner.created_at
    )
    Owner.objects.update(external_id="visitor")
    own = Api(agent="sales", owner="ana")
    own.stored("Asked about the price", subject="question")
    put_page(own, "own.md", "Discount notes\n")
    merge("visitor", "ana")

    assert MARK in sales.get("/context", owner="ana").text
    assert "Asked about the price" in own.get("/context").text
    for name, listed in calls.items():
        for call in listed:
            status, text, is_kept = attempt(secret, partial(send, own, name, call))
            assert status in (200, 201, 202, 403, 404, 409), (name, call, text)
            assert (traces(secret, text, str(call)), is_kept) == ([], True), (name, call, text)
