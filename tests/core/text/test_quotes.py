import pytest

from memadmin.core.text.quotes import find_quote


@pytest.mark.parametrize(
    ("text", "quote", "found"),
    [
        ("Hi. I’m  in\nOslo, now", "i'm in oslo.", "I’m  in\nOslo"),
        ("I keep bees. Many.", "I keep bees.", "I keep bees."),
        ("İzmir is home, ΟΔΟΣ 5", "home, οδος 5", "home, ΟΔΟΣ 5"),
        ("我住在北京。", "住在北京", "住在北京"),
        ("It costs (5+5) $", "(5+5) $", "(5+5) $"),
        ("unhappy with it, happy with you", "happy with", "happy with"),
        ("I can't swim", "I can", None),
        ("I keep beetles", "I keep bee", None),
        ("I do not eat meat", "I do eat meat", None),
        ("Anything.", " . ", None),
    ],
)
def test_a_quote_is_the_same_whole_words(text, quote, found):
    span = find_quote(text, quote)
    assert (span and text[span[0] : span[1]]) == found
