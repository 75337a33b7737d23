import pytest

from memadmin.core import budget
from memadmin.core.budget import Load, measure
from memadmin.core.policy import Budget


def test_a_fact_is_one_short_line():
    assert budget.fact_line("contact  channel", "Prefers\n\temail ") == "- contact channel: Prefers email"
    assert budget.fact_line("", "x" * 500) == "- " + "x" * 198


def test_a_page_is_named_by_its_front_matter_or_else_its_file():
    text = "---\nname: Billing\ndescription: Pays late\n---\n"
    assert budget.page_line("/memories/b.md", text) == "- [Billing](/memories/b.md) — Pays late"
    assert budget.page_line("/memories/a/b.md", "Text") == "- [b](/memories/a/b.md)"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("", []),
        ("\ufeff---\nname: x\n---\n\n \na\n\nb\n\n", ["a", "", "b"]),
        ("a\r\nb\u2028c\x0cd\r\n\r\n", ["a\r", "b\u2028c\x0cd\r"]),
        ("<!-- one -->\n\na\n  <!-- two\n```\n-->\nb <!-- inline -->", ["a", "b <!-- inline -->"]),
        ("```\n<!-- code -->\n```\n<!-- gone -->", ["```", "<!-- code -->", "```"]),
        ("````\n```\n<!-- code -->\n````", ["````", "```", "<!-- code -->", "````"]),
        ("<!-- note -->kept", ["kept"]),
        ("<!-- never closed\na", ["<!-- never closed", "a"]),
    ],
)
def test_what_counts_of_the_index_file(text, lines):
    assert budget.index_file_lines(text) == lines


def test_lines_keep_their_number_in_the_file():
    assert budget.numbered_index_file_lines("---\na: b\n---\n<!-- c -->\nd") == [(5, "d")]


def test_a_line_costs_its_size_and_one():
    assert [budget.line_cost("é队😀\r", unit) for unit in ("bytes", "utf16")] == [11, 6]


def test_the_line_limit():
    assert measure(["a"] * 200, Budget()) == Load(200, 200, 400, 400)
    assert measure(["a"] * 221, Budget()) == Load(221, 200, 442, 400)
    assert [measure(["a"] * count, Budget()).truncated for count in (200, 201)] == [False, True]


def test_loading_stops_at_the_first_line_that_does_not_fit():
    assert measure(["a" * 24_999], Budget()) == Load(1, 1, 25_000, 25_000)
    assert measure(["a" * 24_989, "b" * 10, "c"], Budget()) == Load(3, 1, 25_003, 24_990)
