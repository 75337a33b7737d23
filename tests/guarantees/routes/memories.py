from tests.guarantees.routes import ANYONE, READ, VOUCH, WRITE, Row


def owner(world):
    return {"owner": "ana"}


def fact(world):
    return {"memory_id": world.fact.pk}


def claim(world):
    return {"memory_id": world.claim.pk}


ROWS = [
    Row(
        "api:write_memory",
        "POST",
        WRITE,
        data=lambda w: {"owner": "ana", "text": "A", "source": {"type": "user"}},
    ),
    Row("api:list_memories", "GET", READ, data=owner),
    Row("api:get_memory", "GET", READ, fact, owner),
    Row("api:confirm_claim", "POST", VOUCH, claim, owner),
    Row("api:deny_claim", "POST", VOUCH, claim, owner),
    Row("api:retract_memory", "POST", VOUCH, fact, owner),
    Row("api:recall", "POST", READ, data=lambda w: {"owner": "ana", "query": "email"}),
    Row("api:get_context", "GET", READ, data=owner),
    Row("api:end_task", "POST", WRITE, data=lambda w: {"owner": "ana", "task": "t"}),
    Row("api:openapi-json", "GET", ANYONE),
    Row("api:openapi-view", "GET", ANYONE),
    Row("api:api-root", "GET", ANYONE),
    Row("no_such_call", "GET", ANYONE),
]
