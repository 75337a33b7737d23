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
