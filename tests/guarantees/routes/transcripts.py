from memadmin.conversations.operations import submit
from tests.fixtures.memories import remember
from tests.guarantees.routes import READ, REVIEWERS, STAFF, WRITE, Row

EVENTS = {"owner": "ana", "run": "run-1", "events": [{"role": "user", "text": "Hello"}]}
MESSAGES = [{"role": "user", "content": "Hello"}]


def note(world):
    return remember(world.host, "Step 2 is next", kind="working", task="move").memory


ROWS = [
    Row("api:append_transcript", "POST", WRITE, data=lambda w: EVENTS),
    Row("api:search_transcripts", "POST", READ, data=lambda w: {"owner": "ana", "query": "hello"}),
    Row("api:add_conversation", "POST", WRITE, data=lambda w: {"owner": "ana", "messages": MESSAGES}),
    Row("api:get_conversation", "GET", WRITE, lambda w: {"id": submit(w.host, "ana", MESSAGES)["id"]}),
    Row("task", "GET", STAFF, lambda w: {"owner_id": note(w).owner_id}, lambda w: {"name": "move"}),
    Row("note_promote", "POST", REVIEWERS, lambda w: {"memory_id": note(w).pk}),
]
