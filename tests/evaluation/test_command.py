import io
import json
import shlex
import sys

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from werkzeug import Response

from memadmin.access.actors import system_actor
from memadmin.evaluation.saved import save_task
from memadmin.privacy.ledger.replay import replay_ledger
from memadmin.privacy.portal.actions import set_paused
from memadmin.rules.playbooks import import_playbook
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember
from tests.fixtures.privacy import as_owner

CITY = {"id": "city", "owner": "ana", "question": "Where do I live?", "must_contain": ["Porto"]}
STALE = {"id": "stale", "owner": "ana", "question": "How do you reach me?", "must_not_contain": ["fax"]}


@pytest.fixture
def evaluate(host, tmp_path):
    """Gives the exit status, the report or text, and the messages."""
    remember(host, "Lives in Porto", subject="city", run="r1")
    remember(host, "Prefers fax", subject="channel")

    def run(tasks, *options, as_json=True):
        (file := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        out, err, status = io.StringIO(), io.StringIO(), 0
        try:
            call_command(
                "evaluate",
                *[str(file)] * bool(tasks),
                *options,
                *["--json"] * as_json,
                stdout=out,
                stderr=err,
            )
        except CommandError as error:
            status = error.returncode
            err.write(str(error))
        return status, json.loads(out.getvalue() or "null") if as_json else out.getvalue(), err.getvalue()

    return run


def python(code):
    return "--command=" + shlex.join([sys.executable, "-S", "-c", code])


def everything():
    return {
        model: list(model._base_manager.order_by("pk").values())
        for model in apps.get_app_config("memadmin").get_models()
    }


def echo(model):
    body = model.requests[-1]["body"]
    return body.get("system") or body["messages"][0]["content"]


@pytest.mark.parametrize("model", ["openai", "anthropic"], indirect=True)
def test_a_model_is_scored_both_ways_and_nothing_is_left_behind(evaluate, reader, agent):
    remember(agent, "Lives in Faro", "email", subject="city")
    replay_ledger()  # As any command does on its first start.
    reader.script, before = echo, everything()
    status, report, _ = evaluate([CITY, STALE])
    assert (status, report["mode"], report["better"], report["worse"]) == (1, "model", ["city"], ["stale"])
    expected = {
        "passed": 1,
        "score": 0.5,
        "input_tokens": 1400,
        "output_tokens": 100,
        "tokens_estimated": False,
    }
    assert report["with_memory"] == report["without_memory"] == expected
    assert "[claimed by email" in report["results"][0]["with_memory"]["answer"]
    assert not {"response_format", "output_config"} & reader.requests[0]["body"].keys()
    assert everything() == before


def test_without_a_model_the_given_facts_are_checked(evaluate, agent):
    remember(agent, "Keeps bees", "email")
    import_playbook(system_actor(), "support", "- Never offer a voucher.")
    bees, rule = (
        CITY | {"question": "Do I keep bees?", "must_contain": "bees"},
        CITY | {"must_not_contain": "voucher"},
    )
    status, report, _ = evaluate([CITY, rule, bees, STALE])
    assert (status, report["mode"]) == (1, "facts")
    assert [row["with_memory"]["passed"] for row in report["results"]] == [True, True, False, False]
    assert report["with_memory"]["input_tokens"] > report["without_memory"]["input_tokens"] > 0


def test_no_model_is_asked_when_told_so_or_when_the_file_is_bad(evaluate, reader):
    assert evaluate([CITY], "--no-model")[0] == 0
    assert evaluate([CITY, {"owner": "ana"}]) == (2, None, "Line 2: 'question' is missing.")
    assert "there is no agent 'sales'" in evaluate([CITY, CITY | {"agent": "sales"}])[2]
    assert not reader.requests


def test_memory_is_loaded_as_the_named_agent_would(evaluate):
    sales = make_agent(name="sales")
    remember(sales, "Will take a discount", audience=["sales"])
    import_playbook(system_actor(), "sales", "- Mention the spring offer.")
    secret = {
        "owner": "ana",
        "question": "Is there a discount?",
        "must_contain": ["take a discount", "spring offer"],
    }

    def missing(task, *options):
        row = evaluate([task], *options)[1]["results"][0]
        return row["with_memory"]["missing"], row["without_memory"]["missing"]

    assert (
        missing(secret, "--agent=sales") == missing(secret | {"agent": "sales"}) == ([], ["take a discount"])
    )
    assert missing(secret, "--agent=support")[0] == missing(secret)[0] == secret["must_contain"]


def test_an_unknown_or_paused_owner_has_no_memory_and_the_report_says_why(evaluate):
    set_paused(as_owner(), True)
    status, text, notes = evaluate([CITY, CITY | {"owner": "nobody"}], as_json=False)
    assert status == 1
    assert "Missing: 'Porto'. Remembering is paused" in text
    assert "There is no such owner" in text
    assert "unknown or paused: 2" in notes


def test_a_command_gets_the_prompt_as_text(evaluate):
    task = CITY | {
        "question": "$(exit 3); `x` \x1b[2J",
        "must_contain": ["Porto", "ana/support/with$(exit 3)"],
    }
    script = python(
        "import os, sys; e = os.environ; print(sys.stdin.read(), "
        "'/'.join(e['EVALUATE_' + n] for n in ('OWNER', 'AGENT', 'MEMORY')) + e['EVALUATE_QUESTION'])"
    )
    status, report, _ = evaluate([task], script)
    assert (status, report["with_memory"]["score"], report["without_memory"]["score"]) == (0, 1, 0)
    assert report["with_memory"]["tokens_estimated"]
    status, text, _ = evaluate([task | {"must_not_contain": "fax"}], script, as_json=False)
    assert "Worse with memory:\n  city, ana: $(exit 3)" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([python("import sys; sys.exit('No key')")], "status 1. No key"),
        ([python("import time; time.sleep(60)"), "--timeout=1"], "took over 1 seconds"),
        ([python("import sys; print(); print('No model', file=sys.stderr)")], "printed no answer. No model"),
        ([python("while True: print('> ' * 9999)")], "printed over 16 MiB"),
        (["--command=cat | tail"], "gets no shell, so '|'"),
        (["--command=no-such-program"], "There is no program"),
        (["--command='open"], "cannot be read"),
        (["--min-score=0.8"], "is a percentage"),
        (["--min-score=nan"], "from 0 to 100"),
        (["--recall=-1"], "from 0 to 200"),
    ],
)
def test_what_cannot_run_ends_with_status_two(evaluate, options, cause):
    status, _, message = evaluate([CITY], *options)
    assert status == 2
    assert cause in message


def test_a_provider_that_goes_down_keeps_what_was_scored_and_is_left_alone(evaluate, reader):
    reader.script = lambda model: "Porto" if len(model.requests) <= 2 else Response("down", 503)
    status, report, message = evaluate([CITY] * 9)
    assert (status, report["scored"], report["with_memory"]["score"], len(reader.requests)) == (2, 1, 1, 5)
    assert message.startswith("8 of 9 tasks had no answer.")


def test_half_an_answer_is_not_scored(evaluate, reader):
    reader.script, reader.cut_off = "You are reached by", True
    status, report, _ = evaluate([STALE])
    assert (status, report["scored"], report["with_memory"]["score"]) == (2, 0, None)


@pytest.mark.parametrize("answer", [" ", "<think>Hm.</think>"])
def test_silence_does_not_pass_a_task_that_only_forbids(evaluate, reader, answer):
    reader.script = answer
    for options in ([], [python(f"print({answer!r})")]):
        status, report, _ = evaluate([STALE], *options)
        assert (status, report["scored"]) == (2, 0)


def test_a_slow_command_gets_a_long_prompt_whole(evaluate, host):
    for number in range(10):
        remember(host, f"Lives near park {number}. " + "公园" * 900)
    script = python("import sys, time; time.sleep(0.3); print(sys.stdin.read()[-20:])")
    assert evaluate([CITY | {"question": "Which park? Zed", "must_contain": "Zed"}], script)[0] == 0


def test_the_thresholds_decide_the_exit_status(evaluate):
    tasks = [CITY, CITY, CITY, STALE]
    assert evaluate(tasks, "--min-score=75")[0] == 1
    assert evaluate(tasks, "--min-score=75", "--max-worse=1")[0] == 0
    assert evaluate(tasks, "--min-score=76", "--max-worse=1")[0] == 1


def test_saved_tasks_run_unless_their_owner_is_paused(evaluate):
    run = apps.get_model("memadmin.Run").objects.get()
    save_task(system_actor(), run.pk, question="Where?", must_contain="Oporto | Porto\n\nfax")
    status, report, _ = evaluate([], "--saved")
    assert (status, report["better"], report["results"][0]["agent"]) == (0, [str(run.pk)], "support")
    set_paused(as_owner(), True)
    assert evaluate([], "--saved")[:2] == (2, None)


def test_the_exit_status_reaches_the_shell(installation):
    (installation.folder / "tasks.jsonl").write_text(json.dumps(CITY))
    result = installation.run("evaluate", "tasks.jsonl", "--json")
    assert (result.returncode, json.loads(result.stdout)["scored"]) == (1, 1)
    result = installation.run("evaluate", "missing.jsonl")
    assert (result.returncode, result.stderr) == (2, "memadmin: missing.jsonl: No such file or directory.\n")
