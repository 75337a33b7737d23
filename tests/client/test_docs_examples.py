"""Runs the examples straight from the docs, and holds the references to the code."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memadmin.client import Client, calls, errors
from memadmin.models import Agent
from tests.fixtures.clients import new_key, says, uses
from tests.fixtures.folders import on_server
from tests.fixtures.processes import MANAGE
from tests.fixtures.schema import fields_given, fields_taken, operations

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = DOCS / "reference"


def example(page, heading):
    section = (REFERENCE / page).read_text().split(f"\n## {heading}\n")[1]
    return re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1]


def blocks(text):
    """The language and the code of each fenced block."""
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def run_python(code):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(exec, code, {}).result()


def assert_shows(shown, reply):
    """The docs show some of a reply's fields, with an ellipsis for text that varies."""
    if isinstance(shown, dict):
        for name, value in shown.items():
            assert_shows(value, reply[name])
    elif isinstance(shown, list):
        for pair in zip(shown, reply, strict=True):
            assert_shows(*pair)
    elif isinstance(shown, str):
        assert re.fullmatch(re.escape(shown).replace("…", ".*"), reply, re.DOTALL)
    else:
        assert shown == reply


def run_shell(script, **env):
    return subprocess.run(
        ["sh", "-ec", script], env=os.environ | env, capture_output=True, text=True, check=True
    )


@pytest.fixture
def server(live_server, monkeypatch):
    monkeypatch.setenv("MEMADMIN_URL", live_server.url)
    monkeypatch.setenv("MEMADMIN_KEY", new_key(("read", "write", "vouch")))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1,localhost")


def test_the_tutorial(server, visit, monkeypatch):
    monkeypatch.setenv("MEMADMIN_KEY", new_key())
    Agent.objects.update(mode="auto")  # As the demo's agent is.
    before, after = map(blocks, (DOCS / "tutorial.md").read_text().split("Click **Approve**"))
    helper, *before = [block for block in before if block[0] != "console"]

    def follow(steps):
        assert [language for language, _ in steps] == ["sh", "json"] * (len(steps) // 2) != []
        for (_, script), (_, shown) in zip(steps[::2], steps[1::2], strict=True):
            assert_shows(json.loads(shown), json.loads(run_shell(helper[1] + script).stdout))

    follow(before)
    page = visit("/claims/", "reviewer")
    page.get_by_role("link", name="Prefers text messages").click()
    page.get_by_role("heading", name="Is this true").wait_for()
    page.get_by_role("button", name=re.compile("^Approve")).click()
    page.locator("form[data-undo]").wait_for()
    follow(after)


@pytest.mark.parametrize("name", ["api.md", "pages.md", "privacy.md", "rules.md"])
def test_the_opening_request_gets_the_reply_that_is_shown(server, name):
    (_, script), (_, shown), *_ = blocks((REFERENCE / name).read_text())
    assert_shows(json.loads(shown), json.loads(run_shell(script, MEMADMIN_KEY=new_key()).stdout))


@pytest.mark.parametrize("name", ["feedback.md", "langgraph.md", "python.md", "screening.md"])
def test_the_assertions_of_the_opening_example_hold(server, name):
    _, code = blocks((REFERENCE / name).read_text())[0]
    assert "assert " in code
    run_python(code)


def test_plain_http(server):
    output = run_shell(example("connecting.md", "Plain HTTP")).stdout
    written, end = json.JSONDecoder().raw_decode(output)
    assert written["outcome"] == "stored"
    assert [memory["text"] for memory in json.loads(output[end:])["memories"]] == ["Prefers email"]


def test_the_python_client(server, capsys):
    run_python(example("connecting.md", "The Python client"))
    assert re.fullmatch(
        r"Prefers email\nclaimed by email of [\d-]{10} Prefers SMS\n", capsys.readouterr().out
    )


def test_sending_a_conversation(server, capsys):
    run_python(example("conversations.md", "Send one"))
    assert capsys.readouterr().out == "kept [] []\n"


def test_the_memory_tool(server, scripted_claude, monkeypatch, capsys):
    monkeypatch.setenv("MODEL", "scripted")
    saving = uses("save", "memory", command="create", path="/memories/ana.md", file_text="Keeps bees")
    scripted_claude.script = {"bees": saving, "save": says("Noted.")}
    run_python(example("connecting.md", "The memory tool"))
    assert (capsys.readouterr().out, on_server()) == ("Noted.\n", {"ana.md": "Keeps bees"})


def test_mcp(server, capsys):
    run_python(example("connecting.md", "MCP"))
    assert re.search(r"\[claimed by agent of [\d-]{10}\] Keeps bees", capsys.readouterr().out)


def test_the_claude_code_hook(server, tmp_path):
    hooks = json.loads(example("sync.md", "With Claude Code"))["hooks"]
    [command] = {hook["command"] for [entry] in hooks.values() for hook in entry["hooks"]}
    folder = tmp_path / ".claude/projects/-home-ana-shop/memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("Uses pnpm\n")
    ran = run_shell(
        command.replace("memadmin", shlex.join([sys.executable, str(MANAGE)]), 1), HOME=str(tmp_path)
    )
    assert (ran.stdout, on_server("claimed")) == ("", {"MEMORY.md": "Uses pnpm\n"})


@pytest.mark.parametrize("call", operations())
def test_the_api_reference_has_each_call_with_its_fields(call):
    page, operation = (REFERENCE / "api.md").read_text().replace("/{name}", "/{id}"), operations()[call]
    [row] = [line for line in page.splitlines() if line.startswith(f"| `{call}` |")]
    assert fields_taken(operation) - {"owner"} <= set(re.findall(r"\w+", row))
    assert fields_given(operation) <= set(re.findall(r"\w+", page))


def test_the_references_have_each_error_and_method():
    api, client = ((REFERENCE / name).read_text() for name in ("api.md", "python.md"))
    for code, kind in errors.BY_CODE.items():
        assert f"| `{code}` |" in api
        assert f"`{kind.__name__}`" in client
    assert [
        name for name in vars(Client) if name[0] != "_" and hasattr(calls, name) and f"`{name}(" not in client
    ] == []
