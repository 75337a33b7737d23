"""Drills use the fixtures of the tests, and end by printing what they measured."""

import pytest

from tests.conftest import pytest_plugins  # noqa: F401

_FIGURES = []


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1, help="what the random drills start from (1)")
    parser.addoption(
        "--scale", type=float, default=1, help="multiplies the number of rounds in each drill (1)"
    )
    parser.addoption("--shrink", action="store_true", help="look for the shortest sequence that fails")


@pytest.fixture
def seed(request):
    return request.config.getoption("--seed")


@pytest.fixture
def scaled(request):
    return lambda count: max(1, round(count * request.config.getoption("--scale")))


@pytest.fixture
def report(request):
    return lambda figures: _FIGURES.append(f"{request.node.name}: {figures}")


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for line in _FIGURES:
        terminalreporter.line(line)
