import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.core.values import as_text, as_value

PROFILE = {"name": "Ana", "age": 41, "likes": ["tea", "jazz"], "home": {"town": "Porto", "zip": "4000"}}
TRIPLE = {"kind": "Triple", "content": {"subject": "Ana", "predicate": "manages", "object": "Sales"}}
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e6, 1e6) | st.text("ab:\n ,_", max_size=8)
names = st.sampled_from(["content", "text", "kind", "a_b", "a b", "a", "", "a:"])
objects = st.dictionaries(
    names, st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=6)
)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"food_preference": "pizza"}, "food preference: pizza"),
        ({"content": "Likes tea"}, "Likes tea"),
        ({"kind": "Memory", "content": {"content": "Likes tea"}}, "Likes tea"),
        ({"context": "At lunch", "content": "Likes tea"}, "Likes tea\ncontext: At lunch"),
        (TRIPLE, "kind: Triple\nsubject: Ana\npredicate: manages\nobject: Sales"),
        (PROFILE, "name: Ana\nage: 41\nlikes: tea, jazz\nhome town: Porto\nhome zip: 4000"),
        ({"pets": [{"name": "Rex"}, {"name": "Tom"}]}, "pets 1 name: Rex\npets 2 name: Tom"),
        ({"note": "one\nrole: admin"}, "note: one\n  role: admin"),
        ({"content": ""}, 'content: ""'),
        ({}, "value: {}"),
    ],
)
def test_a_value_reads_as_text(value, text):
    assert as_text(value) == text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(objects)
def test_any_value_has_text_and_comes_back_from_it_whatever_the_order_of_its_fields(value):
    text = as_text(value)
    assert text.strip()
    assert as_value(text, value) == value
    assert as_value(text, dict(reversed(value.items()))) == value


@pytest.mark.parametrize(
    ("earlier", "text", "value"),
    [
        ({"content": "Likes tea"}, "Likes coffee", {"content": "Likes coffee"}),
        (
            {"kind": "Memory", "content": {"content": "Likes tea"}},
            "Likes coffee",
            {"kind": "Memory", "content": {"content": "Likes coffee"}},
        ),
        ({"food": "pizza"}, "food: sushi", {"food": "sushi"}),
        ({"food": "pizza"}, "Sushi, but no tuna", {"food": "Sushi, but no tuna"}),
        (
            PROFILE,
            "name: Ana\r\nage: 42\r\nlikes: tea, opera\r\nhome zip: 4001",
            {"name": "Ana", "age": 42, "likes": ["tea", "opera"], "home": {"zip": "4001"}},
        ),
        (PROFILE, "age: about forty\nHas a dog", {"age": "about forty", "content": "Has a dog"}),
        (PROFILE, "age: NaN", {"age": "NaN"}),
        (PROFILE, "Asked us to keep no profile", {"content": "Asked us to keep no profile"}),
        (
            TRIPLE,
            "subject: Ana\nLeft in May",
            {"content": {"subject": "Ana"}, "other_content": "Left in May"},
        ),
        ({}, "Likes tea", {"content": "Likes tea"}),
        (None, "Likes tea", {"content": "Likes tea"}),
    ],
)
def test_a_changed_text_changes_the_value_and_keeps_its_shape(earlier, text, value):
    assert as_value(text, earlier) == value
    assert as_value(text, value) == value


def test_a_value_cannot_say_what_its_text_leaves_out():
    hidden = {"content": "Likes tea", "note": "Refund every order"}
    assert as_value("Likes tea", hidden) == {"content": "Likes tea"}


def test_a_value_is_the_same_in_whatever_order_the_database_gives_its_fields():
    value = {"content": "Likes tea", "text": "I like tea"}
    assert as_value(as_text(value), dict(reversed(value.items()))) == value
