from memadmin.access.api_keys import add_key
from memadmin.access.lookups import find_owner
from memadmin.privacy.merging import keys
from memadmin.privacy.merging.merge import merge_owners, preview_merge
from memadmin.privacy.merging.split import preview_split
from tests.fixtures.memories import remember
from tests.guarantees.routes import ALL_STAFF, HANDLERS, PRIVACY, Row


def visitor(world):
    return remember(world.host, "Looked at tents", owner="visitor").memory.owner


def merged(world):
    remember(world.host, "Bought a tent", owner="shopper")
    pk = visitor(world).pk
    return {"owner_id": merge_owners(world.admin, "visitor", "shopper").owner.pk, "merged_id": pk}


def pair(world):
    return {"owner_id": world.owner.pk, "other_id": visitor(world).pk}


def suspended(world):
    key, _ = add_key(world.admin, "widget", ["read"], owner="visitor")
    return {"owner_id": merged(world)["owner_id"], "key_id": key.pk}


def merge_stamp(world):
    return {"seen": preview_merge(world.admin, find_owner("visitor"), find_owner("ana")).stamp}


def split_stamp(world):
    shopper = find_owner("shopper")
    return {"seen": preview_split(world.admin, shopper, shopper.pks[1]).stamp}


ROWS = [
    Row("api:merge_owners", "POST", PRIVACY, data=lambda w: {"owner": visitor(w).external_id, "into": "ana"}),
    Row("owner_ids", "GET", ALL_STAFF, lambda w: {"owner_id": w.owner.pk}),
    Row("owner_merge", "GET", HANDLERS, pair),
    Row("owner_merge", "POST", HANDLERS, pair, merge_stamp),
    Row("owner_split", "GET", HANDLERS, merged),
    Row("owner_split", "POST", HANDLERS, merged, split_stamp),
    Row(
        "owner_extend_key",
        "POST",
        HANDLERS,
        suspended,
        lambda w: {"seen": keys.reach_plan(find_owner("shopper")).stamp},
    ),
]
