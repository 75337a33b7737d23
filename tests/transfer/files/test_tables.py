from datetime import UTC, datetime

import pytest

from memadmin.core.errors import Invalid
from memadmin.transfer import spool
from memadmin.transfer.files.dates import Dates
from memadmin.transfer.records import Unreadable
from tests.fixtures.imports import held, left_out

CLEAN = 'owner,text,subject,observed_at\nana,"Café, no sugar",drink,2025-03-14\n007,"Says ""hi""\ntwice",,\n'
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": (
        'sep=;\nowner;text;subject;observed_at\nana;Café, no sugar;drink;14.03.2025\n007;"Says ""hi""\ntwice"'
    ),
    "tabs": 'owner\ttext\tsubject\tobserved_at\nana\tCafé, no sugar\tdrink\t3/14/25\n007\t"Says ""hi""\ntwice"\t\t',
    "header case": CLEAN.replace("owner,text,subject,observed_at", " Owner , TEXT,Subject\u00a0,Observed At"),
    "title": "[Draft] Notes, March\nText\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n007", "\n\n,,,\n007") + ",,,\n",
    "two files joined": CLEAN.replace("\n007", "\nowner,text,subject,observed_at\n007"),
    "id kept as text": CLEAN.replace("007", '"=""007"""'),
    "nulls": CLEAN.replace(",,\n", ",NULL,N/A\n"),
    "padding": CLEAN.replace('ana,"Café, no sugar",', 'ana , "Café, no sugar" , '),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_same_memories(load, content):
    assert load(content).left_out == []
    assert held("owner__external_id", "text", "subject") == [
        ("007", 'Says "hi"\ntwice', ""),
        ("ana", "Café, no sugar", "drink"),
    ]
    assert held("observed_at", subject="drink") == [(datetime(2025, 3, 14, tzinfo=UTC),)]


def test_each_row_that_cannot_be_read_is_named_and_the_rest_are_kept(load):
    rows = [
        b"owner,text,observed_at",
        b"ana,Likes tea, and cake,2025-01-01",
        b'ana,"Never closed,',
        b"ana,Caf\xc3\xa9,",
        b'ana,"Bo" is his nickname,',
        b"ana,Runs,last week",
        b",Has no owner,",
        b"ana,,",
        b"1.23457E+11,Rounded,",
        b"ana,Caf\xe9 noir,",
    ]
    report = load(b"\n".join(rows))
    assert held("text") == [('"Bo" is his nickname',), ("Café",)]
    assert left_out(report) == [(f"line {line}", "unreadable") for line in (2, 3, 6, 7, 8, 9, 10)]
    assert "'last week'" in report.left_out[2].cause


def test_reading_stops_once_most_rows_are_unreadable(load, monkeypatch):
    monkeypatch.setattr(spool, "MOST_UNREADABLE", 5)
    with pytest.raises(Invalid, match=r"line 3: .* 5 more cannot be read\. That is most rows so far"):
        load("owner,text\nana,Runs\n" + "ana,\n" * 100)
    assert held() == []
    report = load("owner,text\n" + "".join(f"ana,Owns lamp {number}\nana,\n" for number in range(8)))
    assert (len(held()), len(report.left_out)) == (8, 8)


def test_strict_imports_nothing_if_a_row_cannot_be_read(load):
    with pytest.raises(Invalid, match="line 3"):
        load("owner,text\nana,Runs\nana,\n", strict=True)
    assert held() == []


def test_the_given_owner_is_only_a_default_and_other_columns_are_metadata(load):
    load("owner,text,source,Ticket\n,Runs,email,41\nbo,Swims,,\n", owner="ana")
    assert held("owner__external_id", "metadata") == [
        ("ana", {"source": "email", "Ticket": "41"}),
        ("bo", {}),
    ]


@pytest.mark.parametrize(("odd", "warning"), [("ANA", "two owners"), ("1001.0", "exactly as written")])
def test_an_owner_id_that_looks_like_a_slip_is_kept_and_pointed_out(load, odd, warning):
    report = load(f"owner,text\nana,Runs\n{odd},Swims\n#N/A,Rows\n")
    assert set(report.owners) == {"ana", odd}
    assert warning in report.warnings[0]
    assert left_out(report) == [("line 4", "unreadable")]


def test_a_single_column_keeps_its_commas(load):
    load("text\nLikes tea, and cake\n", owner="ana")
    assert held("text") == [("Likes tea, and cake",)]


def test_a_named_encoding_is_used(load):
    load("owner,text\nana,Любит чай\n".encode("cp1251"), encoding="cp1251")
    assert held("text") == [("Любит чай",)]


AMBIGUOUS = "owner,text,observed_at\nana,Runs,01/02/2025\n"


@pytest.mark.parametrize("more", ["", "ana,A,13/02/2025\nana,B,02/13/2025\n"])
def test_an_ambiguous_date_stops_the_import(load, more):
    with pytest.raises(Invalid, match=r"'01/02/2025' \(line 2\) is ambiguous.*--date-order"):
        load(AMBIGUOUS + more)
    assert held() == []


@pytest.mark.parametrize(
    ("more", "order", "month"),
    [("", "dmy", 2), ("", "mdy", 1), ("ana,A,13/02/2025\n", "", 2), ("ana,A,02/13/2025\n", "", 1)],
)
def test_the_option_or_the_other_rows_settle_it(load, more, order, month):
    report = load(AMBIGUOUS + more, date_order=order)
    assert held("observed_at", text="Runs")[0][0].month == month
    assert bool(report.warnings) is bool(more)


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-14T15:30:00Z",
        "2025-03-14 16:30:00+01",
        "2025-03-14 15:30:00 UTC",
        "2025/3/14 15:30",
        "14.03.2025 15:30",
        "3/14/2025 3:30 PM",
        "14-Mar-25 15:30:00",
        "March 14th, 2025 at 3:30 pm",
        "14. März 2025 15:30",
        "Fri, 14 Mar 2025 10:30:00 -0500",
        "2025年3月14日 15:30",
        "45730.6458333",
        1741966200,
        "1741966200000",
    ],
)
def test_a_date_in_any_spelling(written):
    assert Dates().read(written, "observed_at") == datetime(2025, 3, 14, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "written", ["31/02/2025", "2025", "March 2025", "14 Ma 2025", "1/1/2025 9:00 IST", "#####"]
)
def test_what_is_not_a_date_is_not_guessed(written):
    with pytest.raises(Unreadable):
        Dates().read(written, "observed_at")


@pytest.mark.parametrize(
    ("dates", "month"),
    [
        (["12.25.2025"], 1),
        (["12/25/2025"], 1),
        (["25.12.2025"], 2),
        ([], 2),
    ],
)
def test_dates_with_dots_follow_their_column(load, dates, month):
    load("owner,text,observed_at\nana,Runs,01.02.2026\n" + "".join(f"ana,Swims,{date}\n" for date in dates))
    assert held("observed_at", text="Runs")[0][0].month == month


def test_a_column_with_both_orders_settles_nothing(load):
    with pytest.raises(Invalid, match=r"'01.02.2026' \(line 2\) is ambiguous"):
        load("owner,text,observed_at\nana,A,01.02.2026\nana,B,12.25.2025\nana,C,25.12.2025\n")


def test_each_column_has_its_own_order(load):
    load("owner,text,observed_at,expires\nana,A,01/02/2025,01/02/2060\nana,B,12/25/2025,25/12/2060\n")
    [(observed, expires)] = held("observed_at", "fixed_expiry", text="A")
    assert (observed.month, expires.month) == (1, 2)
