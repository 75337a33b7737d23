"""What people type finds what was stored: in recall, transcripts and staff search, whatever the age of the row."""

import pytest

from memadmin.access.actors import system_actor
from memadmin.agent import transcripts
from memadmin.core.policy import Policy
from memadmin.core.text.terms import text_terms
from memadmin.models import Memory, Passage, TranscriptEvent
from memadmin.recall import stale_terms
from memadmin.review.global_search import holding_words, matching_ids
from memadmin.store.derived import update_terms as job
from memadmin.upkeep.policy import versions
from tests.fixtures.memories import remember

# A text, the queries that must find it, and some that must not.
CASES = [
    ("Branch is fix/ORD-1234-refund", ["ORD-1234", "ord1234", "fix/ORD-1234", "ORD 1234"], ["ORD-123", "ORD-12345"]),
    ("Docs at https://www.example.com/a/b?x=1", ["example.com", "www.example.com/a"], ["ample.com", "example.org"]),
    ("Runs 2.4.1", ["v2.4", "V2.4.1"], ["v2.41"]),
    ("Runs v3.11.4", ["3.11", "3.11.4", "v3.11"], ["3.1", "311", "31.1"]),
    ("Calls os.path.join and getUserById", ["os.path", "path.join", "get_user_by_id", "getUser"], ["os.join"]),
    ("Opened INC0042", ["INC-0042", "inc_0042", "INC 0042", "0042"], ["INC-0043"]),
    ("Closed CHG 7781 and RMA-55", ["CHG-7781", "chg7781", "RMA55"], ["RMA5"]),
    ("Budget 1250000", ["1,250,000", "1.250.000", "1 250 000", "1'250'000", "1_250_000", "12,50,000"], ["1,250"]),
    ("Paid 2.499,95 and 48\u202f000", ["2,499.95", "2499.95", "48000", "48,000"], ["249995"]),
    ("Ring (555) 867-5309", ["5558675309", "555-867-5309", "555.867.5309", "867-5309"], ["5558675300"]),
    ("Mobile +4915112345670", ["+49 151 1234 5670", "15112345670"], []),
    ("Took 20 mg, paid 7310, uses Ruby 2.7", ["20mg", "7,310.00", "ruby2.7"], ["200mg", "ruby27"]),
    ("Host 192.168.10.12:8080", ["192.168.10.12", "192.168"], ["192.168.101.2"]),
    (
        "See /jobs/7c9e6679-7425-40de-944b-e07fc1f90ae7/log",
        ["7c9e6679-7425-40de-944b-e07fc1f90ae7", "7c9e6679"],
        ["7c9e6679-7425-40de-944b-e07fc1f90ae8"],
    ),
    ("Deploys billing-api-prod", ["billing-api", "billing_api"], []),
    ("他养了一只猫", ["他有猫吗", "猫", "养猫", "猫呢"], ["他有狗吗", "熊猫"]),
    ("犬が好きです", ["犬はいますか"], ["鳥はいますか"]),
    ("차를 샀다", ["차가 있나요", "차는"], ["집이 있나요"]),
    ("Works in IT", ["IT", "it", "Who works in IT?"], ["what is it for", "US"]),
    ("Moved to the US, takes vitamin A", ["US", "U.S.", "vitamin A"], []),
    ("Boit du thé", ["thé"], []),
    ("Signs off with 👍🏽❤️ from 🇵🇹", ["👍", "❤", "🇵🇹", "signs ❤️"], ["👎", "🇹🇵"]),
]  # fmt: skip


def store(host, *texts):
    for text in texts:
        remember(host, text)
    transcripts.append(host, "ana", "call", [transcripts.Event("user", text) for text in texts])


def searches(api, host, query):
    """The texts that each kind of search finds."""
    owner = Memory.objects.first().owner
    return [
        api.recalled(query),
        [event["text"] for event in transcripts.search(host, "ana", query)["events"]],
        [row.text for row in Memory.objects.filter(pk__in=matching_ids(query, 10)[0])],
        [row.text for row in holding_words(Memory.objects.all(), owner, query)],
    ]


def as_released():
    for row in [*Passage.objects.all(), *TranscriptEvent.objects.all()]:
        text = row.memory.text if isinstance(row, Passage) else row.text
        row.terms, row.terms_version = f" {' '.join(text_terms(text))} ", None
        row.save()


def set_languages(*languages):
    actor = system_actor()
    versions.save(actor, Policy(languages=languages), based_on=versions.version(actor).number)


@pytest.mark.parametrize("rows", ["new", "old", "updated"])
def test_every_search_finds_other_spellings(api, host, rows):
    store(host, *(text for text, _, _ in CASES))
    if rows != "new":
        as_released()
    if rows == "updated":
        assert job.update_terms(system_actor()) == 2 * len(CASES)
    wrong = [
        query
        for text, hits, misses in CASES
        for query in hits + misses
        if any((text in found) != (query in hits) for found in searches(api, host, query))
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("query", "ranked"),
    [
        ("ORD-1234", ["ORD-1234", "ORD1234", "fix/ORD-1234-a fix/ORD-1234-b"]),
        ("3.11", ["3.11", "3.11.4"]),
        ("example.com", ["example.com", "ana@example.com"]),
        ("billing-api", ["billing-api", "billing-api-prod"]),
        ("4471", ["4471", "A-4471"]),
    ],
)
def test_an_exact_identifier_comes_first_even_in_a_long_old_text(api, host, query, ranked):
    texts = [ranked[0] + " came up in a long talk about many other things" * 5, *ranked[1:]]
    store(host, *texts)
    assert searches(api, host, query)[:2] == [texts, texts]


def test_a_name_that_is_a_stop_word_narrows_staff_search(api, host):
    store(host, "Is an IT manager", "Is a sales manager, and likes it")
    assert searches(api, host, "IT manager")[2:] == [["Is an IT manager"]] * 2
    assert len(searches(api, host, "manager AND likes")[2]) == 1


def test_the_policy_names_languages_and_stored_rows_follow(api, host, monkeypatch):
    pairs = {
        "Besitzt zwei Häuser": "Haus",
        "Любит собак": "собака",
        "Escribe canciones": "canción",
        "Runs": "running",
    }
    store(host, *pairs)
    assert [job.update_terms(system_actor()), *searches(api, host, "собака")] == [0, [], [], [], []]
    set_languages("german", "russian", "spanish")
    for _ in ("before the job", "after it"):
        for text, query in pairs.items():
            assert searches(api, host, query) == [[text]] * 4
        job.update_terms(system_actor())
        monkeypatch.setattr(stale_terms, "MOST_ROWS", 0)


def test_the_update_resumes_and_meanwhile_old_rows_are_found_as_before(api, host, monkeypatch):
    texts = [f"IT ticket fix/ORD-{n}00-refund" for n in range(1, 6)]
    store(host, *texts)
    as_released()
    monkeypatch.setattr(stale_terms, "MOST_ROWS", 0)
    monkeypatch.setattr(job, "_BATCH", 2)
    assert next(job.update_batches()) == 2
    for query in ("refund", "IT ticket"):
        assert [sorted(found) for found in searches(api, host, query)] == [texts] * 4
    assert searches(api, host, "fix/ORD-100-refund") == [texts[:1]] * 4
    assert [job.update_terms(system_actor()) for _ in range(2)] == [8, 0]
    assert searches(api, host, "ORD-100") == [texts[:1]] * 4


def test_a_row_erased_during_the_update_stays_gone(host, monkeypatch):
    store(host, "Ticket INC0042")
    as_released()
    save = job._save
    monkeypatch.setattr(job, "_save", lambda model, made: model.objects.all().delete() and save(model, made))
    assert job.update_terms(system_actor()) == 0
    assert matching_ids("INC0042", 10) == ([], False)
