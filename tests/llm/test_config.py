import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from memadmin.settings import services

SHARED = {"LLM_PROVIDER": "openai", "LLM_MODEL": "shared", "LLM_URL": "https://shared.invalid/v1"}
OWN = {"DREAM_PROVIDER": "anthropic", "DREAM_MODEL": "own", "DREAM_API_KEY": "key"}


@pytest.fixture
def read(monkeypatch):
    def read(variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"MEMADMIN_{name}", value)
        return runpy.run_path(services.__file__)

    return read


@pytest.mark.parametrize(
    ("variables", "judge", "dreams"),
    [
        ({}, None, None),
        (SHARED, "shared", "shared"),
        (OWN, None, "own"),
        (OWN | {"LLM_JUDGE": "on"}, None, "own"),
        (SHARED | OWN, "shared", "own"),
        (SHARED | {"DREAM_PROVIDER": "off"}, "shared", None),
        (SHARED | {"LLM_JUDGE": "off"}, None, "shared"),
    ],
)
def test_which_model_serves_which_use(read, variables, judge, dreams):
    found = read(variables)
    assert [found[use] and found[use].name for use in ("JUDGE_LLM", "DREAM_LLM")] == [judge, dreams]


def test_a_key_stays_with_its_own_address_and_the_cap_has_two_names(read):
    found = read(SHARED | OWN | {"DREAM_DAILY_TOKENS": "7"})
    assert (found["JUDGE_LLM"].api_key, found["DREAM_LLM"].url, found["LLM_DAILY_TOKENS"]) == ("", "", 7)
    assert read({"LLM_DAILY_TOKENS": "9"})["LLM_DAILY_TOKENS"] == 9


@pytest.mark.parametrize(("variables", "missing"), [(SHARED, "LLM_URL"), (OWN, "DREAM_API_KEY")])
def test_a_missing_variable_is_named(read, variables, missing):
    with pytest.raises(ImproperlyConfigured, match=f"MEMADMIN_{missing}"):
        read(variables | {missing: ""})
