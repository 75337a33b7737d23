"""Ready configuration for common MCP clients, shown with a new key."""

import json
import shlex
from typing import NamedTuple

from django import template

register = template.Library()


class Snippet(NamedTuple):
    client: str
    file: str
    text: str


@register.simple_tag
def mcp_snippets(address: str, key: str, is_bound: object) -> list[Snippet]:
    url = f"{address}/mcp"
    headers = {"Authorization": f"Bearer {key}"} | ({} if is_bound else {"X-Memadmin-Owner": "OWNER_ID"})
    command = [f"claude mcp add --transport http memadmin {shlex.quote(url)}"]
    command += [f"--header '{name}: {value}'" for name, value in headers.items()]
    table = ", ".join(f'"{name}" = "{value}"' for name, value in headers.items())

    def as_json(section: str, **server: str) -> str:
        return json.dumps({section: {"memadmin": {**server, "headers": headers}}}, indent=2)

    return [
        Snippet(
            "Claude Code",
            "",
            " \\\n  ".join(command),
        ),
        Snippet("Cursor", "~/.cursor/mcp.json", as_json("mcpServers", url=url)),
        Snippet("VS Code", "mcp.json", as_json("servers", type="http", url=url)),
        Snippet(
            "Codex",
            "~/.codex/config.toml",
            f'[mcp_servers.memadmin]\nurl = "{url}"\nhttp_headers = {{ {table} }}',
        ),
        Snippet("Gemini CLI", "~/.gemini/settings.json", as_json("mcpServers", httpUrl=url)),
    ]
