import pytest

from memadmin.conversations.messages import parse_messages
from memadmin.core.errors import Invalid
from tests.fixtures.conversations import assistant, tool_use, user


def parsed(*messages):
    return [(event.role, event.text) for event in parse_messages(messages)]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def test_openai_chat():
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": '{"id": 4}'}}
    assert parsed(
        {"role": "developer", "content": "Be brief"},
        user(
            [
                text("Look"),
                text("here"),
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}},
            ]
        ),
        {"role": "assistant", "content": None, "tool_calls": [call], "refusal": None},
        {"role": "tool", "tool_call_id": "c1", "content": [text("Found")]},
        {"role": "assistant", "function_call": {"name": "old", "arguments": "{}"}},
        {"role": "function", "name": "old", "content": "Legacy"},
    ) == [
        ("system", "Be brief"),
        ("user", "Look\nhere"),
        ("attachment", "[image]"),
        ("assistant", 'lookup({"id": 4})'),
        ("tool", "Found"),
        ("assistant", "old({})"),
        ("tool", "Legacy"),
    ]


def test_openai_responses_items():
    assert parsed(
        {"type": "message", "role": "user", "content": [text("Hi", "input_text")]},
        {"type": "reasoning", "summary": [text("Hm", "summary_text")]},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "search_memory", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "Lives in Oslo"},
        {"type": "web_search_call", "id": "ws_1", "status": "completed"},
        {"type": "mcp_call", "name": "crm", "arguments": "{}", "output": "Gold"},
        {"type": "message", "role": "assistant", "content": [text("Done", "output_text")]},
    ) == [
        ("user", "Hi"),
        ("assistant", "search_memory({})"),
        ("memory_tool", "Lives in Oslo"),
        ("assistant", "web_search_call()"),
        ("attachment", "[tool output with no text]"),
        ("assistant", "crm({})"),
        ("tool", "Gold"),
        ("assistant", "Done"),
    ]


def test_anthropic_blocks_in_a_user_message_are_not_the_customers_words():
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    page = {"type": "web_search_result", "title": "News", "encrypted_content": "AAAA"}
    assert parsed(
        assistant(
            [
                {"type": "thinking", "thinking": "Private"},
                {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [page]},
            ]
        ),
        user(
            [
                {"type": "tool_result", "tool_use_id": "t1", "content": [text("Result"), image]},
                {"type": "document", "source": {"type": "text", "data": "A letter"}},
                {"type": "document", "source": {"type": "base64", "data": "AAAA"}},
                {"type": "search_result", "source": "https://example.com", "content": [text("A hit")]},
                {"type": "next_years_block", "text": "Unknown"},
                text("Mine"),
            ]
        ),
    ) == [
        ("tool", '{"type": "web_search_result", "title": "News"}'),
        ("tool", "Result\n[image]"),
        ("document", "A letter"),
        ("attachment", "[file]"),
        ("document", "A hit"),
        ("attachment", "[file]"),
        ("user", "Mine"),
    ]


def test_vercel_parts():
    result = {"type": "tool-result", "toolCallId": "c1", "toolName": "crm"}
    assert parsed(
        assistant([{"type": "tool-call", "toolCallId": "c1", "toolName": "crm", "input": {"q": 1}}]),
        {"role": "tool", "content": [result | {"output": {"type": "json", "value": {"plan": "gold"}}}]},
    ) == [("assistant", 'crm({"q": 1})'), ("tool", '{"plan": "gold"}')]


@pytest.mark.parametrize(
    ("name", "role"),
    [("memory", "memory_tool"), ("mcp__x__recall", "memory_tool"), ("product_recall_list", "tool")],
)
def test_what_a_memory_tool_returns_is_kept_apart(name, role):
    assert parsed(*tool_use(name, "Text"))[-1] == (role, "Text")


def test_text_that_no_database_holds_is_replaced():
    assert parsed(user("a\x00b\ud800")) == [("user", "a\ufffdb\ufffd")]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "from 1 to 1,000"),
        ([user("Hi")] * 1001, "from 1 to 1,000"),
        (["Hi"], "'messages.0' must be an object"),
        ([user("Hi"), {"role": "customer", "content": "Hi"}], "'messages.1.role'"),
        ([{"content": "Hi"}], "'messages.0.role'"),
        ([{"role": "user", "text": "Hi"}], "'messages.0.content'"),
        ([user(5)], "'messages.0.content'"),
        ([user([5])], "'messages.0.content.0'"),
        ([user([{"type": "text"}])], "'messages.0.content.0.text'"),
        ([user("a" * 500_001)], "the limit is 500,000"),
        ([user(["a"] * 5001)], "5,000 parts"),
    ],
)
def test_a_refusal_names_the_place(messages, cause):
    with pytest.raises(Invalid, match=cause):
        parse_messages(messages)
