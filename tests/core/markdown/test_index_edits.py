from itertools import permutations

import pytest

from memadmin.core.errors import Invalid
from memadmin.core.markdown import frontmatter, index_edits

INDEX = """---
name: index
---
# Memory

## Billing: [old]
- a
### Cards
```
# not a heading
```

## Empty
## Trips
- b
  - under b
- c
"""


def test_sections_hold_their_subsections():
    found = [(s.title, s.start, len(s.lines)) for s in index_edits.sections(INDEX)]
    assert found == [("Billing: [old]", 6, 6), ("Cards", 8, 4), ("Trips", 14, 4)]


def test_a_title_of_several_lines_is_no_section():
    assert [s.title for s in index_edits.sections("# Notes\n# Kept by Rusty\n\n## Only\n- a\n")] == ["Only"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_moved_section_leaves_a_link_and_loses_nothing(ending):
    text = INDEX.replace("\n", ending)
    index, page = index_edits.move_section(
        text, index_edits.section_at(text, 6), "/memories/b c.md", "Why #1"
    )
    section = text[text.index("## Billing") : text.index(ending + "## Empty")]
    assert index == text.replace(section, "- [Billing: (old)](b%20c.md) — Why #1" + ending)
    assert frontmatter.split(page)[1] == ending + section
    assert frontmatter.read(page) == frontmatter.FrontMatter("Billing: [old]", "Why #1")


def test_a_suggested_path_is_free():
    assert index_edits.free_path("Billing: old", {"/memories/billing-old.md"}) == "/memories/billing-old-2.md"
    assert index_edits.free_path("!!", ()) == "/memories/section.md"


def test_a_line_moves_up_with_what_is_indented_beneath_it():
    moved = index_edits.move_to_top(INDEX, 15).split("\n")
    assert moved[3:8] == ["# Memory", "", "- b", "  - under b", "## Billing: [old]"]
    assert sorted(moved) == sorted(INDEX.split("\n"))
    assert index_edits.move_to_top(INDEX, 14).split("\n")[5:9] == ["## Trips", "- b", "  - under b", "- c"]


def test_a_line_is_reworded_or_removed():
    assert index_edits.replace_line("a\r\nb\r\n", 1, "x\ny") == "x y\r\nb\r\n"
    assert index_edits.replace_line("a\nb\n", 2, " ") == "a\n"
    with pytest.raises(Invalid, match="no line 0"):
        index_edits.replace_line("a", 0, "x")


@pytest.mark.parametrize(
    ("original", "submitted", "saved"),
    [
        ("a\nb\n", "a\r\nx\r\nb\r\n", "a\nx\nb\n"),
        ("a\r\nb", "a\r\nb\r\nc", "a\r\nb\r\nc"),
        ("a\r\nb\nc\n", "a\r\nb\r\nC\r\n", "a\r\nb\nC\n"),
        ("", "a\r\n", "a\n"),
    ],
)
def test_a_form_does_not_change_line_endings(original, submitted, saved):
    assert index_edits.keep_line_endings(original, submitted) == saved


@pytest.mark.parametrize("order", list(permutations("ABC")))
@pytest.mark.parametrize(("title", "marks"), [("# Notes\n\n", "##"), ("", "##"), ("# Notes\n- x\n", "#")])
def test_moving_neighbouring_sections_keeps_every_link_in_the_index(order, title, marks):
    text = title + "".join(f"{marks} {name}\n- in {name}\n\n" for name in "ABCD")
    for name in order:
        [section] = [each for each in index_edits.sections(text) if each.title == name]
        text, page = index_edits.move_section(text, section, f"/memories/{name}.md", "")
        assert frontmatter.split(page)[1] == f"\n{marks} {name}\n- in {name}\n"
    assert all(f"- [{name}]({name}.md)\n" in text for name in order)
    assert "\n\n\n" not in text


@pytest.mark.parametrize(
    ("text", "number", "heading", "moved"),
    [
        ("# T\n- x\n## A\n- a\n## B\n- b\n", 5, "", "# T\n- x\n## B\n- b\n## A\n- a\n"),
        ("# T\n- x\n## B\n- b\n", 3, "Rest", "# T\n## B\n- b\n## Rest\n- x\n"),
        ("### A\n- a\n## B\n### C\n- c\n", 3, "", "### B\n#### C\n- c\n### A\n- a\n"),
        ("# A\n- a\n# B\n- b\n", 3, "", "# B\n- b\n# A\n- a\n"),
        ("# A\n- a\n# B\n- b\n", 4, "", "- b\n# A\n- a\n# B\n"),
        ("- x\n- y\n  - z\n", 3, "", "- z\n- x\n- y\n"),
    ],
)
def test_to_top_puts_no_other_line_under_the_moved_heading(text, number, heading, moved):
    assert index_edits.move_to_top(text, number, heading) == moved
