"""mem0 in process on pgvector, without telemetry or an LLM. Reads a call from each line, and prints its time.

It first prints the port on which it answers the same calls over HTTP, at our paths. It runs in an environment
of its own, since mem0's dependencies conflict with ours.
"""

import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATHS = {"/api/v1/memories": "write", "/api/v1/recall": "recall", "/api/v1/erasures": "erase"}


def serve(calls: dict[str, Callable[[str, str], object]]) -> int:
    """The thinnest server that a team could put around it: no keys, validation or log."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

        def do_POST(self) -> None:
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            result = calls[PATHS[self.path]](sent["owner"], sent.get("text") or sent.get("query", ""))
            reply = json.dumps(result).encode()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def main(database_url: str, model: str, folder: str) -> None:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from mem0 import Memory

    TextEmbedding.add_custom_model(model, PoolingType.MEAN, True, ModelSource(hf=model), dim=384)
    store = {"connection_string": database_url, "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "pgvector", "config": store},
            "embedder": {"provider": "fastembed", "config": {"model": model}},
            # mem0 insists on a client, which `infer=False` never calls.
            "llm": {
                "provider": "openai",
                "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"},
            },
            "history_db_path": f"{folder}/history.db",
        }
    )
    calls = {
        "write": lambda owner, text: memory.add(text, user_id=owner, infer=False),
        "recall": lambda owner, text: memory.search(text, filters={"user_id": owner}, top_k=10),
        "erase": lambda owner, _text: memory.delete_all(user_id=owner),
    }
    print(serve(calls), flush=True)
    empty_in_a_row = 0
    for line in sys.stdin:
        name, owner, text = json.loads(line)
        started = time.perf_counter()
        result = calls[name](owner, text)
        elapsed = (time.perf_counter() - started) * 1000
        left = name == "erase" and memory.get_all(filters={"user_id": owner})["results"]
        # Now and then a question is near none of the owner's memories.
        empty_in_a_row = 0 if name == "erase" or result["results"] else empty_in_a_row + 1
        if left or empty_in_a_row > (5 if name == "recall" else 0):
            raise SystemExit(f"mem0 did not {name}.")
        print(elapsed, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], scratch)
