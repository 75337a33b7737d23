import pytest
from anthropic.types import ToolUseBlock

from memadmin.client import AsyncClient, Forbidden, summary_prompt
from memadmin.client.compaction import references_in
from tests.fixtures.clients import new_key, run_async

TASK = {"owner": "ana", "task": "migration"}


def tool_round(number, path, result):
    use = ToolUseBlock(type="tool_use", id=f"toolu_0{number}abc", name="read", input={"path": path})
    answer = {"type": "tool_result", "tool_use_id": use.id, "content": result}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]


MESSAGES = [
    {"role": "user", "content": "Fix OPS-1234. The runbook is at https://wiki.example.com/db?v=2."},
    *tool_round(1, "src/db/pool.py", "Timeout at src/db/pool.py:88 for cus_9s6XK2"),
    *tool_round(2, "/etc/app.conf", "port = 5433"),
    *tool_round(3, "README.md", "Nothing here"),
]


def test_the_next_run_gets_the_summary_with_what_it_dropped(memadmin):
    given = []
    summary = "Decisions: raise the pool size in src/db/pool.py. Plan: test it. Open errors: a timeout."
    done = memadmin.compact(MESSAGES, lambda older: given.extend(older) or summary, keep=2, run="r1", **TASK)
    assert (given, done.messages[1:]) == (MESSAGES[:5], MESSAGES[5:])
    assert done.added == ["/etc/app.conf", "cus_9s6XK2", "https://wiki.example.com/db?v=2", "OPS-1234"]
    assert done.summary in done.messages[0]["content"]
    context = memadmin.get_context(run="r2", **TASK)
    [note] = context.notes
    assert (note.text, note.run, note.status) == (done.summary, "r1", "claimed")
    assert "OPS-1234" in context.text


@pytest.mark.parametrize(("keep", "kept"), [(1, 2), (2, 2), (3, 4), (6, 6)])
def test_a_tool_call_is_never_parted_from_its_result(memadmin, keep, kept):
    assert (
        memadmin.compact(MESSAGES, lambda older: "Done", keep=keep, **TASK).messages[1:] == MESSAGES[-kept:]
    )


def test_openai_messages_keep_their_system_prompt_and_their_tool_results(memadmin):
    def calling(*ids):
        function = {"name": "get", "arguments": '{"id": 88123456, "note": "a\\n/srv/data"}'}
        call = {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": id, "function": function} for id in ids],
        }
        return [call, *({"role": "tool", "tool_call_id": id, "content": "ok"} for id in ids)]

    messages = [
        {"role": "system", "content": "Be brief"},
        *calling("call_1abc"),
        *calling("call_2abc", "call_3abc"),
    ]
    done = memadmin.compact(messages, lambda older: "Done", keep=1, **TASK)
    assert (done.messages[0], done.messages[2:]) == (messages[0], messages[3:])
    assert done.added == ["88123456", "/srv/data"]


def test_a_short_conversation_is_left_alone(memadmin):
    done = memadmin.compact(MESSAGES, pytest.fail, keep=7, **TASK)
    assert (done.messages, done.notes) == (MESSAGES, [])


def test_references_survive_a_second_compaction_which_replaces_a_trusted_note(memadmin):
    first = memadmin.compact(MESSAGES, lambda older: "First", keep=2, source="agent_vouched", **TASK)
    later = [*first.messages, *tool_round(4, "x.md", "ok")]
    second = memadmin.compact(later, lambda older: "Second", keep=2, source="agent_vouched", **TASK)
    assert set(first.added) < set(second.added)
    assert [note.text for note in memadmin.get_context(**TASK).notes] == [second.summary]


def test_nothing_is_cut_silently(memadmin):
    listing = "\n".join(
        f"/srv/a-rather-long-folder-name/archive/report-{number}.csv" for number in range(250)
    )
    done = memadmin.compact(
        [{"role": "user", "content": listing}, *MESSAGES], lambda older: "Done", keep=7, **TASK
    )
    assert (len(done.added), len(done.left_out), len(done.notes)) == (200, 50, 2)
    assert "no room for 50" in done.summary
    assert "\n".join(note.text for note in memadmin.get_context(**TASK).notes) == done.summary


def test_a_failure_to_summarise_or_to_save_is_raised(memadmin, connect):
    with pytest.raises(ValueError, match="must return text"):
        memadmin.compact(MESSAGES, lambda older: " ", keep=2, **TASK)
    with pytest.raises(Forbidden):
        connect(["read"]).compact(MESSAGES, lambda older: "Done", keep=2, **TASK)


def test_the_asynchronous_client_awaits_the_summary(live_server):
    key = new_key()

    async def summarise(older):
        assert "[assistant] read\npath: src/db/pool.py" in summary_prompt(older)
        return "Done"

    async def compact():
        async with AsyncClient(live_server.url, key, trust_env=False) as client:
            return await client.compact(MESSAGES, summarise, keep=2, **TASK)

    assert run_async(compact()).notes[0].memory.text.startswith("Done\n\nAlso mentioned:")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("(see https://example.com/a_(b)), then ~/.bashrc.", ["https://example.com/a_(b)", "~/.bashrc"]),
        ("commit 3fa9c21 closes #412 in C:\\app\\main.py", ["3fa9c21", "#412", "C:\\app\\main.py"]),
        ("`0192f0c1-7a3e-7c11-9d2a-5b6c7d8e9f00`", ["0192f0c1-7a3e-7c11-9d2a-5b6c7d8e9f00"]),
        ("Read and/or write, e.g. on 12/03/2026, in UTF-8: well-known, defaced, 3.5 of 100", []),
    ],
)
def test_what_counts_as_a_reference(text, found):
    assert references_in(text) == found
