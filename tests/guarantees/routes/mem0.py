from memadmin.conversations.operations import submit
from tests.guarantees.routes import ANYONE, KEYS, PRIVACY, READ, VOUCH, WRITE, Row

ANA = {"user_id": "ana"}
SAID = [{"role": "user", "content": "I keep bees"}]


def fact(world):
    return {"memory_id": world.fact.pk}


ROWS = [
    Row("mem0:api-root", "GET", ANYONE),
    Row("mem0_not_covered", "GET", ANYONE),
    Row("mem0:ping", "GET", KEYS),
    Row("mem0:add", "POST", WRITE, data=lambda w: {**ANA, "messages": SAID}),
    Row("mem0:event", "GET", WRITE, lambda w: {"event_id": submit(w.host, "ana", SAID)["id"]}),
    Row("mem0:search", "POST", READ, data=lambda w: {"filters": ANA, "query": "email"}),
    Row("mem0:get_all", "POST", READ, data=lambda w: {"filters": ANA}),
    Row("mem0:get", "GET", READ, fact),
    Row("mem0:update", "PUT", WRITE, fact, lambda w: {"text": "Prefers post"}),
    Row("mem0:delete", "DELETE", VOUCH | PRIVACY, fact),
    Row("mem0:delete_all", "DELETE", VOUCH | PRIVACY, data=lambda w: ANA),
    Row("mem0:history", "GET", PRIVACY, fact),
    Row("mem0:users", "GET", PRIVACY),
    Row("mem0:delete_users", "DELETE", VOUCH | PRIVACY, lambda w: {"kind": "user", "name": "ana"}),
]
