"""Deletes an erased customer's copies from a mem0 store and a LangGraph store, and then tells memadmin so.

Register its address under Settings > Other systems, and give it the secret that you are shown:

    pip install mem0ai langgraph-checkpoint-sqlite standardwebhooks httpx
    export WEBHOOK_SECRET=whsec_...
    python examples/erasure_receiver.py --mem0 mem0-config.json --langgraph store.db

A message can come twice, so deleting what is gone is no error. On any failure nothing is acknowledged, and
memadmin sends the message again.
"""

import argparse
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any
from wsgiref.simple_server import make_server

import httpx
from langgraph.store.base import BaseStore, Item
from langgraph.store.sqlite import SqliteStore
from mem0 import Memory
from standardwebhooks import Webhook, WebhookVerificationError

# The names that the rows were imported under: the format's, unless `memadmin import` was given --store.
MEM0_STORE, LANGGRAPH_STORE = "mem0", "langgraph"
PAGE = 100
MOST_BYTES = 64 * 1024 * 1024


def namespace_of(owner: str) -> tuple[str, ...]:
    """Where your graph keeps a person's memories."""
    return ("memories", owner)


def erase_from_mem0(memory: Memory, owners: list[str], row_ids: list[str]) -> None:
    for row_id in row_ids:
        _delete_mem0_row(memory, row_id)
    for owner in owners:
        while rows := _mem0_rows_of(memory, owner):
            for row in rows:
                _delete_mem0_row(memory, row["id"])
        # It also keeps each user's latest messages, under a key that ends with their id.
        scope = "&user_id=" + owner.replace("%", "%25").replace("&", "%26").replace("=", "%3D")
        _delete_mem0_log(memory, "messages WHERE substr('&' || session_scope, ?) = ?", -len(scope), scope)


def _mem0_rows_of(memory: Memory, owner: str) -> list[dict[str, Any]]:
    if owner.split() != [owner]:
        return []  # mem0 has no id with white space in it, and would trim this one into someone else's.
    found = memory.get_all(filters={"user_id": owner}, top_k=PAGE, show_expired=True)["results"]
    return [row for row in found if row.get("user_id") == owner]  # In a filter, "*" means anyone.


def _delete_mem0_row(memory: Memory, row_id: str) -> None:
    if memory.get(row_id):
        memory.delete(row_id)
    # mem0's own delete leaves the text in its history.
    _delete_mem0_log(memory, "history WHERE memory_id = ?", row_id)


def _delete_mem0_log(memory: Memory, rows: str, *values: object) -> None:
    with closing(sqlite3.connect(memory.config.history_db_path)) as log, log:
        log.execute("PRAGMA secure_delete = ON")
        log.execute(f"DELETE FROM {rows}", values)


def erase_from_langgraph(store: BaseStore, owners: list[str], row_ids: list[str]) -> None:
    for *namespace, key in map(json.loads, row_ids):
        store.delete(tuple(namespace), key)
    for owner in owners:
        for item in list(_items_under(store, namespace_of(owner))):
            store.delete(item.namespace, item.key)


def _items_under(store: BaseStore, prefix: tuple[str, ...]) -> Iterator[Item]:
    for offset in count(0, PAGE):
        if not (page := store.search(prefix, limit=PAGE, offset=offset)):
            return
        # Checked again, so that no store's looser match can take "anabel" for "ana".
        yield from (item for item in page if item.namespace[: len(prefix)] == prefix)


def receiver(secret: str, memory: Memory, store: BaseStore) -> Callable[..., Iterable[bytes]]:
    """A WSGI application."""

    def handle(environ: dict[str, Any]) -> str:
        headers = {
            name: environ.get(f"HTTP_WEBHOOK_{name.upper()}", "") for name in ("id", "timestamp", "signature")
        }
        body = environ["wsgi.input"].read(min(int(environ.get("CONTENT_LENGTH") or 0), MOST_BYTES))
        try:
            message = Webhook(secret).verify(
                body, {f"webhook-{name}": value for name, value in headers.items()}
            )
        except WebhookVerificationError:
            return "401 Unauthorized"
        if message["type"] not in ("copies.erase_owner", "copies.erase_rows"):
            return "204 No Content"
        data = message["data"]
        owners = data["owners"] if message["type"] == "copies.erase_owner" else []
        erase_from_mem0(memory, owners, data["foreign_ids"].get(MEM0_STORE, []))
        erase_from_langgraph(store, owners, data["foreign_ids"].get(LANGGRAPH_STORE, []))
        httpx.post(data["acknowledge_url"], timeout=10).raise_for_status()
        return "204 No Content"

    def application(environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
        start_response(handle(environ), [])
        return []

    return application


def main() -> None:
    parser = argparse.ArgumentParser(description="Delete the copies that memadmin says to.")
    parser.add_argument("--mem0", type=Path, required=True, help="a JSON file for Memory.from_config")
    parser.add_argument("--langgraph", required=True, help="the file of a SqliteStore")
    parser.add_argument("--port", type=int, default=8100)
    args = parser.parse_args()
    memory = Memory.from_config(json.loads(args.mem0.read_text()))
    # Any other BaseStore, such as PostgresStore, can take its place.
    with SqliteStore.from_conn_string(args.langgraph) as store:
        application = receiver(os.environ["WEBHOOK_SECRET"], memory, store)
        with make_server("127.0.0.1", args.port, application) as server:
            print(f"Listening on http://127.0.0.1:{server.server_port}/", flush=True)
            server.serve_forever()


if __name__ == "__main__":
    main()
