from tests.guarantees.routes import KEYS, READ, Row

FOLDER = {"owner": "ana", "folder": "f1", "source": {"type": "agent"}}

ROWS = [
    Row("api:list_revisions", "POST", READ, data=lambda w: FOLDER),
    Row("api:sync_file", "POST", READ, data=lambda w: {**FOLDER, "path": w.page.path}),
    # Any key may connect. Each tool checks its own scope.
    Row("mcp", "POST", KEYS, data=lambda w: {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
]
