from tests.guarantees.routes import READ, WRITE, Row

CALL = {"owner": "ana", "run": "r", "source": {"type": "agent"}}

ROWS = [
    Row(
        "api:run_memory_tool",
        "POST",
        READ,
        data=lambda w: {**CALL, "input": {"command": "view", "path": "/memories"}},
    ),
    Row("api:list_pages", "GET", READ, data=lambda w: {"owner": "ana"}),
    Row("api:put_page", "PUT", WRITE, data=lambda w: {**CALL, "path": "/memories/new.md", "text": "A"}),
]
