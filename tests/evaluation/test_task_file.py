import json
from io import BytesIO

import pytest

from memadmin.core.errors import Invalid
from memadmin.evaluation.task_file import MOST_TASKS, read_tasks
from memadmin.evaluation.tasks import Task

TASK = {
    "owner": "ana",
    "question": "Où?",
    "must_contain": ["Nîmes", ["SMS", "text"]],
    "must_not_contain": "Lyon",
}
LINE = json.dumps(TASK, ensure_ascii=False)


def read(content):
    return read_tasks(BytesIO(content if isinstance(content, bytes) else content.encode()))


def changed(**fields):
    return json.dumps(TASK | fields)


@pytest.mark.parametrize(
    "content",
    [
        LINE,
        f"\ufeff{LINE}\r\n\r\n",
        LINE.encode("utf-16"),
        LINE.encode("cp1252"),
        json.dumps([TASK], indent=2),
        json.dumps({"tasks": [TASK]}),
        LINE.replace("must_contain", "mustContain").replace("must_not_contain", "must_not"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    (task,), unused = read(content)
    assert (task.owner, task.question, unused) == ("ana", "Où?", [])
    assert (task.must_contain, task.must_not_contain) == ((("Nîmes",), ("SMS", "text")), (("Lyon",),))


def test_other_fields_are_named_and_numbers_are_text():
    (task,), unused = read(changed(owner=42, id=7, tags=["billing"], agent=None))
    assert (task.owner, task.name, task.agent, unused) == ("42", "7", "", ["tags"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"owner": "ana",', "Not valid JSON"),
        ('"ana"', "A task is a JSON object"),
        ('{"question": "Q", "must": "a"}', "'owner' is missing"),
        (changed(question=" "), "'question' is empty"),
        (changed(question="a\0b"), "NUL"),
        (changed(question="a" * 9000), "the limit is 8,000"),
        (changed(must_contain=[], must_not_contain=[]), "No answer could fail"),
        (changed(must_contain=["Lyon 2"]), "No answer could pass"),
        (changed(must_contain=[" "]), "empty phrase"),
        (changed(must_contain=[[]]), "empty phrase"),
        (changed(must_contain=[True]), "must be text"),
        (changed(must_contain=[[["a"]]]), "must be text"),
        (changed(must_not_contian=["a"]), "Did you mean 'must_not_contain'"),
        (changed(must=["a"]), "given twice"),
    ],
)
def test_a_bad_line_refuses_the_file_and_is_named(line, cause):
    with pytest.raises(Invalid, match=f"^Line 3: .*{cause}"):
        read(f"{LINE}\n\n{line}\n{LINE}\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no tasks"), ("\n\n", "no tasks"), (f"{LINE}\n" * (MOST_TASKS + 1), "more than 10,000")],
    ids=["empty", "blank", "long"],
)
def test_a_file_with_no_tasks_or_too_many(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("phrase", "answer", "is_in"),
    [
        ("o'brien st", "**O\u2019Brien**\n  Street", True),
        ("allerg", "Is ALLERGIC", True),
        ("straße", "STRASSE", True),
        ("a.c", "abc", False),
        ("15", "It is 15.", True),
        ("15", "€15.00", True),
        ("15", "150, 2.15, 15.5 or 215", False),
        ("東京", "東京に住む", True),
    ],
)
def test_what_counts_as_containing(phrase, answer, is_in):
    assert (not Task("1", "ana", "Q", ((phrase,),), ()).missing_from(answer)) is is_in
    assert bool(Task("1", "ana", "Q", (), ((phrase,),)).forbidden_in(answer)) is is_in
