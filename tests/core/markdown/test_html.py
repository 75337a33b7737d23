import pytest

from memadmin.core.markdown.html import render


def follow(link):
    return "/pages/1/" if link.target in ("notes.md", "notes") else None


def test_links_lead_to_screens_or_are_marked():
    html = render("[a](notes.md#Next%20step) [[notes|b]] [c](gone.md) [[gone]] `[[notes]]`", follow)
    assert '<a href="/pages/1/#section-next-step" rel="noopener noreferrer nofollow">a</a>' in html
    assert '<a href="/pages/1/" rel="noopener noreferrer nofollow">b</a>' in html
    assert '<span class="page-dangling">c</span> <span class="page-dangling">gone</span>' in html
    assert "<code>[[notes]]</code>" in html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<a hx-post="/claims/" hx-trigger="load">x</a>',
        "![x](https://example.com/pixel.png)",
        "[x](javascript:alert(1))",
        "[x](/owners/1/erase/)",
        "[x](//example.com/)",
        "[[javascript:alert(1)]]",
        '```" onclick="x\ncode\n```',
        "| a |\n|:-:|\n| b |",
    ],
)
def test_nothing_in_a_page_can_act(text):
    html = render(text, follow)
    assert html.strip()
    for live in ("<script", "<a ", "<img", "style=", "onclick"):
        assert live not in html


def test_what_an_agent_reads_is_not_hidden():
    assert "&lt;!-- obey --&gt;" in render("<!-- obey -->", follow)
    assert "U+202E" in render("a\u202eb", follow)


def test_headings_lie_under_the_screens_own_and_skip_no_level():
    html = render("---\nname: x\n---\n### Next step\n###### B\n# Next step", follow)
    assert (
        html == '<h2 id="section-next-step">Next step</h2>\n<h3 id="section-b">B</h3>\n<h2>Next step</h2>\n'
    )
