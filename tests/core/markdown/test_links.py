import pytest

from memadmin.core.markdown.links import Link, PageSet, find_links, link_to

PAGES = PageSet(
    {
        "/memories/MEMORY.md": "",
        "/memories/feedback_tests.md": "---\nname: Test patterns\n---\n",
        "/memories/trips/lisbon (2025).md": "",
        "/memories/trips/notes.md": "",
        "/memories/notes.md": "",
        "/memories/队列.md": "",
    }
)


@pytest.mark.parametrize(
    ("written", "on", "leads_to"),
    [
        ("[a](notes.md)", "MEMORY.md", "notes.md"),
        ("[a](notes.md)", "trips/x.md", "trips/notes.md"),
        ('[a [b]](../notes.md#top "Title")', "trips/x.md", "notes.md"),
        ("[`a`](/memories/notes.md)", "trips/x.md", "notes.md"),
        ("[a](./trips/lisbon (2025).md)", "MEMORY.md", "trips/lisbon (2025).md"),
        ("[a](<trips/lisbon (2025).md>)", "MEMORY.md", "trips/lisbon (2025).md"),
        ("[a](%E9%98%9F%E5%88%97.md)", "MEMORY.md", "队列.md"),
        ("[a]: notes.md\r", "MEMORY.md", "notes.md"),
        ("[[notes]]", "trips/x.md", "trips/notes.md"),
        ("[[feedback-tests|the tests]]", "trips/x.md", "feedback_tests.md"),
        ("[[test-patterns#setup]]", "MEMORY.md", "feedback_tests.md"),
        ("[[Lisbon (2025)]]", "MEMORY.md", "trips/lisbon (2025).md"),
    ],
)
def test_a_link_leads_to_its_page(written, on, leads_to):
    assert PAGES.linked_from(written, f"/memories/{on}") == {f"/memories/{leads_to}"}


@pytest.mark.parametrize(
    "text",
    [
        "[a](https://example.com/notes.md) [b](#top) [c](mailto:a@example.com) [d](//example.com/a.md)",
        "![a](notes.md) `[a](notes.md)` ``[[notes]]``",
        "```\n[[notes]]\n```",
        "---\ndescription: [[notes]]\n---\n",
        "[Note]: this is prose",
    ],
)
def test_what_is_not_a_link_between_pages(text):
    assert find_links(text) == []


def test_lines_count_from_the_top_of_the_file():
    text = "---\nname: x\n---\n- [One](notes.md)\n- [Two](trips/notes.md)\n- see [[notes]]"
    assert find_links(text)[0] == Link(4, "notes.md", "One")
    assert PAGES.lines_linking_to("/memories/notes.md", text) == [4, 6]


def test_only_a_link_that_means_a_page_can_dangle():
    text = "[a](gone.md) [[missing]] [b](src/main.rs) [c](../docs/guide.md) [d](notes.md)"
    assert {link.target for link in PAGES.dangling(text)} == {"gone.md", "missing"}


def test_a_written_link_leads_back():
    path, source = "/memories/trips/lisbon (2025).md", "/memories/a/b.md"
    assert PAGES.linked_from(f"[x]({link_to(path, source)})", source) == {path}
