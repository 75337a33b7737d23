"""What to paste to use a new key, for each way of connecting. Tests run every one."""

import json
import shlex
from string import Template
from typing import NamedTuple

from memadmin.access.api_keys import SAMPLE_OWNER

TRIAL_OWNER = "first-try"
_PIP = "pip install ./clients/python"
_PYTHON = """\
from memadmin.client import Client

memadmin = Client(
    url=$url,
    key=$key,
)
memadmin.remember("Is trying memadmin", owner=$owner, source="agent")"""
_CONVERSATION = """\
from memadmin.client import Client

memadmin = Client(
    url=$url,
    key=$key,
)
messages = [{"role": "user", "content": "I am trying memadmin."}]
memadmin.add_conversation(messages, owner=$owner, run="chat-1")"""
_MEM0_PYTHON = """\
from mem0 import MemoryClient

memory = MemoryClient(
    api_key=$key,
    host=$mem0_url,
)
memory.add("I am trying memadmin", user_id=$owner, infer=False)"""
_MEM0_NPM = """\
import { MemoryClient } from "mem0ai";

const memory = new MemoryClient({
  apiKey: $key,
  host: $mem0_url,
});
const messages = [{ role: "user", content: "I am trying memadmin" }];
await memory.add(messages, { userId: $owner, infer: false });"""
_LANGGRAPH = """\
from memadmin.client.langgraph import MemadminStore

store = MemadminStore(
    namespace=("memories", "{owner}"),
    source="agent",
    url=$url,
    key=$key,
)
store.put(("memories", $owner), "trial", {"content": "Is trying memadmin"})"""
_AI_SDK = """\
import { generateText, stepCountIs } from "ai";
import { Memadmin } from "memadmin-client";
import { memadminTools } from "memadmin-client/ai";

const memadmin = new Memadmin({
  url: $url,
  key: $key,
});
await generateText({
  model: "anthropic/claude-sonnet-4.5", // or any other
  tools: await memadminTools(memadmin, { owner: $owner, run: "chat-1" }),
  prompt: "Remember that I am trying memadmin.",
  stopWhen: stepCountIs(5),
});"""


class Snippet(NamedTuple):
    client: str
    # The file that it belongs in.
    file: str
    text: str
    # A command to run first. Its paths are in memadmin's source.
    setup: str = ""


def code_snippets(address: str, key: str, owner: str) -> list[Snippet]:
    given = {"url": address, "mem0_url": f"{address}/mem0", "key": key, "owner": owner}
    # A JSON string is a literal in both languages.
    literals = {name: json.dumps(value, ensure_ascii=False) for name, value in given.items()}
    write = {"owner": owner, "text": "Is trying memadmin", "source": {"type": "agent"}}
    curl = [
        f"curl {shlex.quote(f'{address}/api/v1/memories')}",
        f"-H 'Authorization: Bearer {key}'",
        "-H 'Content-Type: application/json'",
        f"-d {shlex.quote(json.dumps(write, ensure_ascii=False))}",
    ]
    programs = [
        ("Python", _PYTHON, _PIP),
        ("Conversations", _CONVERSATION, _PIP),
        ("mem0 (Python)", _MEM0_PYTHON, "pip install mem0ai; export MEM0_TELEMETRY=false"),
        ("mem0 (npm)", _MEM0_NPM, "npm install mem0ai; export MEM0_TELEMETRY=false"),
        ("LangGraph", _LANGGRAPH, "pip install './clients/python[langgraph]'"),
        (
            "TypeScript",
            _AI_SDK,
            "cd clients/typescript && npm ci && npm pack  # then install the .tgz",
        ),
    ]
    if "." in owner:  # LangGraph allows none in a namespace.
        programs = [program for program in programs if program[1] != _LANGGRAPH]
    return [
        Snippet("curl", "", " \\\n  ".join(curl)),
        *(Snippet(name, "", Template(code).substitute(literals), setup) for name, code, setup in programs),
    ]


def mcp_snippets(address: str, key: str, is_bound: object) -> list[Snippet]:
    url = f"{address}/mcp"
    headers = {"Authorization": f"Bearer {key}"} | ({} if is_bound else {"X-Memadmin-Owner": SAMPLE_OWNER})
    command = [f"claude mcp add --transport http memadmin {shlex.quote(url)}"]
    command += [f"--header '{name}: {value}'" for name, value in headers.items()]
    table = ", ".join(f'"{name}" = "{value}"' for name, value in headers.items())

    def as_json(section: str, **server: str) -> str:
        return json.dumps({section: {"memadmin": {**server, "headers": headers}}}, indent=2)

    return [
        Snippet("Claude Code", "", " \\\n  ".join(command)),
        Snippet("Cursor", "~/.cursor/mcp.json", as_json("mcpServers", url=url)),
        Snippet("VS Code", "mcp.json", as_json("servers", type="http", url=url)),
        Snippet(
            "Codex",
            "~/.codex/config.toml",
            f'[mcp_servers.memadmin]\nurl = "{url}"\nhttp_headers = {{ {table} }}',
        ),
        Snippet("Gemini CLI", "~/.gemini/settings.json", as_json("mcpServers", httpUrl=url)),
    ]
