from tests.guarantees.routes import KEYS, READ, WRITE, Row

FOLDER = {"owner": "ana", "folder": "f1", "source": {"type": "agent"}}
KEY, SOURCE = {"owner": "ana", "key": "diet"}, {"source": {"type": "agent"}}

ROWS = [
    Row("api:write_memories", "POST", WRITE, data=lambda w: {"writes": [{**KEY, **SOURCE, "text": "Vegan"}]}),
    Row("api:put_value", "PUT", WRITE, data=lambda w: {**KEY, **SOURCE, "value": {"is": "vegan"}}),
    Row("api:get_value", "GET", READ, data=lambda w: KEY),
    Row("api:delete_value", "DELETE", WRITE, data=lambda w: KEY),
    Row("api:search_values", "POST", READ, data=lambda w: {"owner": "ana"}),
    Row("api:list_keys", "GET", READ, data=lambda w: {"owner": "ana"}),
    Row("api:list_revisions", "POST", READ, data=lambda w: FOLDER),
    Row("api:acknowledge_erasures", "POST", READ, data=lambda w: {"folder": "f1", "erasures": []}),
    Row("api:sync_file", "POST", READ, data=lambda w: {**FOLDER, "path": w.page.path}),
    # Any key may connect. Each tool checks its own scope.
    Row("mcp", "POST", KEYS, data=lambda w: {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
]
