"""The SDK's own tool runner, against a scripted model and a live server."""

import anthropic
import pytest

from memadmin.client import AsyncClient, AsyncMemoryTool, MemoryTool, Source
from memadmin.core.policy import Policy
from memadmin.models import Memory
from tests.fixtures.clients import decide, new_key, run_async, says, uses

PATH = "/memories/ana.md"
SCRIPT = {
    "I keep bees": uses("save", "memory", command="create", path=PATH, file_text="Keeps bees\n"),
    "save": says("Noted."),
    "my hobby": uses("look", "memory", command="view", path=PATH),
    "look": says("Here is what I found."),
    "stumble": uses("bad", "memory", command="create", path=PATH),
    "bad": says("Sorry."),
}


def request(tool, text):
    return {
        "model": "scripted",
        "max_tokens": 100,
        "tools": [tool],
        "messages": [{"role": "user", "content": text}],
    }


@pytest.fixture
def converse(scripted_claude):
    """One conversation. Returns the tool result that the model was sent."""
    scripted_claude.script = SCRIPT

    def run(tool, text):
        anthropic.Anthropic().beta.messages.tool_runner(**request(tool, text)).until_done()
        assert scripted_claude.requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
        return scripted_claude.results[SCRIPT[text]["id"]]

    return run


def test_with_a_vouch_key_the_next_run_remembers(converse, memadmin):
    saved = converse(MemoryTool(memadmin, owner="ana"), "I keep bees")
    assert saved["content"] == f"File created successfully at: {PATH}"
    assert "Keeps bees" in converse(MemoryTool(memadmin, owner="ana"), "my hobby")["content"]
    assert converse(MemoryTool(memadmin, owner="ben"), "my hobby")["is_error"]
    assert Memory.objects.get().source_type == "agent_vouched"


def test_without_one_it_remembers_after_an_approval(converse, connect):
    client = connect(("read", "write"), owner="ana")
    assert "held for review" in converse(MemoryTool(client), "I keep bees")["content"]
    missing = converse(MemoryTool(client), "my hobby")
    assert missing["is_error"]
    assert missing["content"] == f"The path {PATH} does not exist. Please provide a valid path."
    decide("approve")
    assert "Keeps bees" in converse(MemoryTool(client), "my hobby")["content"]


def test_after_outside_content_even_a_vouch_key_drafts(converse, memadmin):
    tool = MemoryTool(memadmin, owner="ana", run="ticket-7")
    tool.mark_outside_content(Source("web", ref="https://example.com/bees"))
    converse(tool, "I keep bees")
    page = Memory.objects.get()
    assert (page.status, page.source_type, page.run.name) == ("claimed", "web", "ticket-7")


def test_the_model_is_told_what_its_command_lacks(converse, memadmin):
    result = converse(MemoryTool(memadmin, owner="ana"), "stumble")
    assert result["is_error"]
    assert "`file_text` is required" in result["content"]


def test_the_six_methods_take_the_sdk_s_commands(memadmin):
    command = anthropic.types.beta.BetaMemoryTool20250818ViewCommand(command="view", path="/memories")
    assert MemoryTool(memadmin, owner="ana").execute(command).startswith("Here're the files")


def test_the_asynchronous_tool(scripted_claude, live_server):
    scripted_claude.script, key = SCRIPT, new_key()

    async def two_runs():
        async with (
            AsyncClient(live_server.url, key, trust_env=False) as client,
            anthropic.AsyncAnthropic() as claude,
        ):
            for text in ("I keep bees", "my hobby"):
                await claude.beta.messages.tool_runner(
                    **request(AsyncMemoryTool(client, owner="ana"), text)
                ).until_done()

    run_async(two_runs())
    assert "Keeps bees" in scripted_claude.results["look"]["content"]


@pytest.mark.parametrize("trusted", Policy().trusted_types)
def test_marking_cannot_name_a_trusted_source(memadmin, trusted):
    tool = MemoryTool(memadmin, owner="ana")
    with pytest.raises(ValueError, match="trusted source"):
        tool.mark_outside_content(trusted)
    assert "held for review" in tool.call(SCRIPT["I keep bees"]["input"])


def test_no_address_that_was_fetched_puts_memory_out_of_use(memadmin):
    tool, url = MemoryTool(memadmin, owner="ana"), f"https://example.com/bees?q={'x' * 3000}"
    tool.mark_outside_content(Source("web", ref=url, sender="a\x00\udc80 " + "b" * 400, url=url))
    tool.call(SCRIPT["I keep bees"]["input"])
    page = Memory.objects.get()
    assert (page.source_ref, page.source_domain) == ("https://example.com/bees?…", "example.com")
    assert (page.status, page.source_url) == ("claimed", "")
