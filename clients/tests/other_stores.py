"""Fills or reads a real mem0 store and a real LangGraph store. It runs in mem0's environment."""

import json
import sqlite3
import sys
from pathlib import Path

from langgraph.store.sqlite import SqliteStore
from mem0 import Memory

action, folder = sys.argv[1], Path(sys.argv[2])
memory = Memory.from_config(json.loads((folder / "mem0.json").read_text()))
with SqliteStore.from_conn_string(str(folder / "store.db")) as store:
    if action == "fill":
        # Ana has more than one page of rows, and some under a second id. Anabel's id starts with hers.
        for owner, count in (("ana", 105), ("zd_1", 1), ("anabel", 2)):
            for number in range(count):
                memory.add(f"Note {number} of {owner}", user_id=owner, infer=False)
                store.put(("memories", owner, "notes"), str(number), {"content": f"Item {number} of {owner}"})
            said = [{"role": "user", "content": f"Said by {owner}"}]
            memory.db.save_messages(said, f"agent_id=support&user_id={owner}")
        # Only its own id leads to each of these.
        memory.add("Filed under an agent", agent_id="support", infer=False)
        store.put(("shared", "desk"), "k", {"content": "Filed under a desk"})
    filters = [{"user_id": owner} for owner in ("ana", "zd_1", "anabel")] + [{"agent_id": "support"}]
    log = sqlite3.connect(memory.config.history_db_path)
    logged = "SELECT coalesce(new_memory, old_memory) FROM history UNION SELECT content FROM messages"
    held = {
        "mem0": [row for each in filters for row in memory.get_all(filters=each, top_k=500)["results"]],
        "log": sorted(text for (text,) in log.execute(logged)),
        "langgraph": [item.dict() for item in store.search((), limit=500)],
    }
    print(json.dumps(held))
