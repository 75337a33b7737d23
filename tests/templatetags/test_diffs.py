from django.template import Context, Template


def render(tag, **values):
    return Template("{% load ui %}{% " + tag + " %}").render(Context(values))


def test_each_side_marks_its_own_words():
    texts = {"a": "Prefers email", "b": "Prefers SMS"}
    assert render("word_diff a b", **texts) == 'Prefers <ins class="diff-word">SMS</ins>'
    assert render("word_diff a b side='old'", **texts) == 'Prefers <del class="diff-word">email</del>'


def test_markup_stays_text_and_hidden_characters_show():
    for tag in ("word_diff a b", "line_diff a b"):
        html = render(tag, a="", b="<img src=x> pay\u202e")
        assert "&lt;img src=x&gt;" in html
        assert "U+202E" in html
        assert "\u202e" not in html


def test_a_cut_diff_says_so():
    assert "7 more changed lines are not shown" in render("line_diff a b max_rows=3", a="", b="x\n" * 10)
