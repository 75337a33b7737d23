import pytest

from memadmin.core.errors import Invalid
from memadmin.core.paths import clean_location, clean_path, folders_above, is_beneath


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("/memories/a.md", "/memories/a.md"),
        ("/memories//a/./b.md", "/memories/a/b.md"),
        ("/memories/cafe\u0301.md", "/memories/café.md"),
        ("/memories/100% done..md", "/memories/100% done..md"),
        ("/memories/" + "a/" * 19 + "b", "/memories/" + "a/" * 19 + "b"),
    ],
)
def test_a_path_has_one_spelling(raw, clean):
    assert clean_path(raw) == clean


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("/memories-evil/x", "Path must start with /memories, got: /memories-evil/x"),
        ("/memoriesa.md", "must start with"),
        ("notes.md", "must start with"),
        ("", "must start with"),
        ("/memories/a/../b.md", r"'\.\.'"),
        ("/memories/a\\b.md", "backslash"),
        ("/memories/%2e%2e/b.md", "percent-escape"),
        ("/memories/a\nb.md", "control character"),
        ("/memories/a\x00", "control character"),
        ("/memories/\ud800", "control character"),
        ("/memories/" + "é" * 508, "1,024 bytes"),
        ("/memories/" + "a/" * 20 + "b", "20 segments"),
        ("/memories/", "is a folder"),
    ],
)
def test_a_bad_path_is_refused_by_cause(raw, cause):
    with pytest.raises(Invalid, match=cause):
        clean_path(raw)


def test_the_root_is_a_location():
    assert clean_location("/memories/") == "/memories"


def test_paths_nest_by_segment():
    assert folders_above("/memories/a/b/c.md") == ["/memories/a", "/memories/a/b"]
    assert folders_above("/memories/c.md") == []
    assert not is_beneath("/memories/ab/c.md", "/memories/a")
