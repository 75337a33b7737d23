import json
from dataclasses import replace
from datetime import timedelta
from io import StringIO

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.utils import timezone
from werkzeug import Response

from memadmin.access.actors import system_actor
from memadmin.llm.calls import tokens_used
from memadmin.models import Dream, Finding
from memadmin.upkeep.dreaming import runner
from tests.fixtures.dreaming import correction, dream, port_story, say
from tests.fixtures.listeners import http_server
from tests.fixtures.memories import remember

both = pytest.mark.parametrize("model", ["anthropic", "openai"], indirect=True)


@pytest.fixture(autouse=True)
def story(host):
    port_story(host)


def spent():
    return list(Dream.objects.values_list("outcome", "input_tokens", "output_tokens"))


def test_dreaming_is_off_until_it_is_configured():
    with pytest.raises(CommandError, match="Dreaming is off"):
        call_command("dream")
    assert spent() == []


@both
def test_a_call_carries_the_key_and_no_tools_and_its_tokens_are_recorded(model):
    model.script = lambda m: [correction(m)]
    out = StringIO()
    call_command("dream", "--owner", "ana", "--json", stdout=out)
    [request] = model.requests
    assert "test-key" in request["headers"].get("x-api-key", "") + request["headers"].get("authorization", "")
    assert (request["body"]["model"], request["body"]["max_tokens"]) == ("scripted", 4000)
    assert "tools" not in request["body"]
    assert json.loads(out.getvalue())["filed"] == 1
    assert spent() == [("answered", 700, 50)]


@both
@pytest.mark.parametrize(
    ("status", "cure"),
    [(401, "API_KEY"), (404, "MODEL"), (400, "PROMPT_BYTES"), (429, "later"), (529, "later")],
)
def test_a_refusal_names_its_cure_quotes_nothing_and_costs_nothing(model, status, cure):
    model.script = lambda m: Response(json.dumps({"error": {"message": m.prompt}}), status)
    with pytest.raises(CommandError, match=f"status {status}.*{cure}") as failure:
        call_command("dream", stdout=StringIO())
    assert "5432" not in str(failure.value)
    assert (len(model.requests), spent()) == (1, [("failed", 0, 0)])
    assert len(runner.owners_with_news(system_actor())) == 1


@both
def test_a_time_out_keeps_what_it_could_have_cost_against_the_cap(model, settings):
    settings.DREAM_LLM = replace(settings.DREAM_LLM, timeout=0.3)
    model.script = lambda m: m.released.wait(30) and []
    assert "did not answer" in dream().failures[0]
    assert tokens_used(timezone.now()) > 4000


@both
def test_a_server_that_is_down(model, settings):
    with http_server(model.answer) as address:
        settings.DREAM_LLM = replace(settings.DREAM_LLM, url=address, timeout=1)
    assert len(dream().failures) == 1
    assert (Dream.objects.get().outcome, model.requests) == ("failed", [])


@both
@pytest.mark.parametrize(
    ("body", "kind"),
    [("<html>Welcome</html>", "text/html"), ("{}", "application/json"), ("[", "application/json")],
)
def test_an_address_that_is_not_that_api(model, body, kind):
    model.script = Response(body, content_type=kind)
    assert "not that of" in dream().failures[0]


def test_options_that_a_server_refuses_are_dropped_or_renamed(model):
    def picky(model):
        body = model.requests[-1]["body"]
        if "max_tokens" in body:
            return Response("Use 'max_completion_tokens' instead.", 400)
        return (
            Response("Unknown field response_format", 400)
            if "response_format" in body
            else [correction(model)]
        )

    model.script = picky
    assert dream().filed == 1
    assert model.requests[-1]["body"]["max_completion_tokens"] == 4000


def test_no_call_starts_that_could_pass_the_cap_and_the_rest_wait_their_turn(model, settings, host):
    remember(host, "Keeps bees", owner="bob")
    say(host, "Hello", owner="bob")
    settings.LLM_DAILY_TOKENS = 6_500
    night = runner.dream(system_actor(), runner.owners_with_news(system_actor()))
    assert (night.owners, len(model.requests), Dream.objects.count()) == (1, 1, 1)
    assert "MEMADMIN_DREAM_DAILY_TOKENS" in night.capped
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        runner.dream_on_schedule(system_actor())
        assert Dream.objects.values("owner").distinct().count() == 2
        assert runner.owners_with_news(system_actor()) == []
        say(host, "News")
        assert [owner.external_id for owner in runner.owners_with_news(system_actor())] == ["ana"]
    assert not Finding.objects.exists()


def more_owners(host, count):
    for number in range(count):
        remember(host, "Keeps bees", owner=f"owner-{number}")
        say(host, "My billing address has changed", owner=f"owner-{number}")


def error(status, message, **fields):
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": message, **fields}}
    return Response(json.dumps(body), status, content_type="application/json")


@both
@pytest.mark.parametrize(
    ("reply", "cure", "calls"),
    [
        (error(400, "Your credit balance is too low to access the Anthropic API."), "balance is empty", 1),
        (error(400, "You have reached your specified API usage limits."), "spending limit", 1),
        (error(429, "You exceeded your current quota.", code="insufficient_quota"), "balance is empty", 1),
        (error(402, "Pay up"), "balance is empty", 1),
        (error(429, "Rate limit reached. Add a card at /account/billing."), "later", 1),
        (error(400, "This organization has been disabled."), "API_KEY", 1),
        (error(400, "API key not valid."), "API_KEY", 1),
        (error(400, "max_tokens: 4000 > 2048, which is the maximum"), "REPLY_TOKENS", 1),
        (error(400, "The model `x` has been decommissioned"), "MODEL", 1),
        (error(400, "Something new"), "own log", 3),
        (error(400, "prompt is too long: 250000 tokens > 200000 maximum"), "PROMPT_BYTES", 5),
        (error(400, "Filtered", code="content_filter"), "content filter", 5),
    ],
)
def test_an_error_is_repeated_for_other_owners_only_if_it_may_be_the_prompts(model, host, reply, cure, calls):
    more_owners(host, 4)
    model.script = reply
    assert cure in dream().failures[-1]
    assert (len(model.requests), len(runner.owners_with_news(system_actor()))) == (calls, 5)


@both
def test_an_echo_of_the_prompt_is_not_taken_for_the_cause(model, host):
    more_owners(host, 1)
    model.script = lambda m: error(400, m.prompt)
    assert ["balance" in failure for failure in dream().failures] == [False, False]


@both
@pytest.mark.parametrize(
    ("switch", "outcome", "words"),
    [("cut_off", "cut_off", "REPLY_TOKENS"), ("refuses", "refused", "refused")],
)
def test_an_unfinished_reply_is_paid_for_and_leaves_the_owner_due(model, switch, outcome, words):
    setattr(model, switch, True)
    model.script = lambda m: [correction(m)]
    out = StringIO()
    with pytest.raises(CommandError, match=words):
        call_command("dream", stdout=out)
    assert out.getvalue() == "Owners: 0. Proposals filed: 0.\nTokens: 700 in, 50 out.\n"
    assert (spent(), Finding.objects.count()) == ([(outcome, 700, 50)], 0)
    assert len(runner.owners_with_news(system_actor())) == 1


def test_owners_whose_replies_are_cut_off_go_to_the_back_and_are_not_retried_in_minutes(model, host):
    more_owners(host, 4)
    model.cut_off = True
    runner.dream_on_schedule(system_actor())
    assert len(model.requests) == 3
    runner.dream_on_schedule(system_actor())
    assert Dream.objects.values("owner").distinct().count() == 5
