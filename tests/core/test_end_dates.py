from datetime import UTC, datetime

import pytest

from memadmin.core.end_dates import end_named_by

WEDNESDAY = datetime(2026, 12, 9, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "last_day"),
    [
        ("On holiday until 20 December", "2026-12-20"),
        ("User is travelling in Japan until Dec 20th, 2026.", "2026-12-20"),
        ("Away until 9 December", "2026-12-09"),
        ("Out of office through January 5", "2027-01-05"),
        ("Staying with her sister till the 3rd", "2027-01-03"),
        ("Do not call until Friday", "2026-12-11"),
        ("Unreachable until next Friday", "2026-12-18"),
        ("Subscription is paused until the end of March", "2027-03-31"),
        ("Hold deliveries until 2027-01-15 because of a trip", "2027-01-15"),
        ("In Lisbon from 12 December to 19 December", "2026-12-19"),
        ("Away until Monday 4 January, so contact by e-mail", "2027-01-04"),
        ("On leave until 01/02/2027", "2027-02-01"),
        ("Customer mentioned she is on vacation until Jan. 5", "2027-01-05"),
        ("Off sick until tomorrow", "2026-12-10"),
        ("Busy until the end of the month", "2026-12-31"),
        ("Working from home this week", "2026-12-13"),
        ("At a conference next week", "2026-12-20"),
        ("Has a headache today", "2026-12-09"),
        ("On crutches for the next two days", "2026-12-11"),
        ("Taking antibiotics for another 10 days", "2026-12-19"),
        ("In Berlin for the next couple of weeks", "2026-12-30"),
        ("Abroad for the next month", "2027-01-31"),
        ("Ist bis zum 20. Dezember im Urlaub", "2026-12-20"),
        ("Está de vacaciones hasta el 20 de diciembre", "2026-12-20"),
        ("En congé jusqu'au 20 décembre", "2026-12-20"),
        ("Arbeitet diese Woche von zu Hause", "2026-12-13"),
        ("休假到12月20日", "2026-12-20"),
        ("1月5日まで休暇中", "2027-01-05"),
    ],
)
def test_a_passing_fact_ends_with_its_last_day(text, last_day):
    assert end_named_by(text, WEDNESDAY) == datetime.fromisoformat(f"{last_day}T23:59:59Z")


@pytest.mark.parametrize(
    "text",
    [
        "Allergic to peanuts",
        "Smoked until 2019",
        "Lived in Leeds until March",
        "Was at Acme until June",
        "Works until 5pm",
        "Can be reached until 18:00",
        "Sleeps until 11",
        "Works Monday through Friday",
        "Available from Monday to Friday",
        "Away from June to August every year",
        "Does not eat until noon on Fridays",
        "Moved to Bristol this week",
        "Bought a Tesla today",
        "Was diagnosed with asthma this month",
        "Starts a new job next week",
        "Moving to Oslo next month",
        "Prefers SMS from today",
        "It is her birthday tomorrow",
        "Works from home until further notice",
        "Off work this week until the doctor agrees",
        "Is vegan. Away until Friday.",
        "Has diabetes and is travelling until 20 December",
        "In a hotel until Friday, then at 4 Mill Lane",
        "Pays through PayPal",
        "Orders through Marketplace",
        "Switched from Python 3.9 to 3.12",
        "Budget is between 2030 and 2050",
        "Wants to upgrade from 3.9 to 3.12",
        "Supports Python through 3.12",
        "Zahlt bis 2030 Euro",
        "Reads USA Today",
        "Ist diese Woche nach Bonn gezogen",
        "Se mudó a Lima esta semana",
        "Arbeitet Montag bis Freitag",
        "Aime les jours de pluie",
        "Valid until 31 February 0000",
        "到99月99日",
    ],
)
def test_any_other_fact_gets_no_end(text):
    assert end_named_by(text, WEDNESDAY) is None
