import pytest

from memadmin.core.markdown import frontmatter


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("plain words", "plain words"),
        ("Rule: never guess", "Rule: never guess"),
        ("Fixes bug #6 at last", "Fixes bug #6 at last"),
        ('"quoted: \\"yes\\""', 'quoted: "yes"'),
        ("'it''s'", "it's"),
        ('"Half" quoted', '"Half" quoted'),
        (">\n  folded\n  lines", "folded lines"),
        ("goes on\n  note: over lines", "goes on note: over lines"),
        ("no", "no"),
        ("*alias", "*alias"),
        ('"\\0"', '"\\0"'),
        ('"\\UFFFFFFFF"', '"\\UFFFFFFFF"'),
    ],
)
def test_a_description_is_read_as_its_author_meant(written, read):
    front = frontmatter.read(f"---\ndescription: {written}\nname: n\n---\nBody")
    assert (front.description, front.name) == (read, "n")


def test_entries_may_lie_under_metadata_with_a_bom_and_crlf():
    text = "\ufeff---\nname: a\nmetadata: \n  name: b\n  type: user\n  originSessionId: r1\n---\nBody"
    text = text.replace("\n", "\r\n")
    assert frontmatter.read(text) == frontmatter.FrontMatter(name="a", type="user", run="r1")
    assert frontmatter.split(text) == (text.removesuffix("Body"), "Body")


@pytest.mark.parametrize("text", ["", "Body", "---\nname: never closed\n", "Intro\n---\nname: a\n---\n"])
def test_a_page_without_front_matter_is_all_body(text):
    assert frontmatter.split(text) == ("", text)
    assert frontmatter.read_fields(text) == {}
