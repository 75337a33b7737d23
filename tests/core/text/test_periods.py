from datetime import date

import pytest

from memadmin.core.text.periods import period_named_by

TODAY = date(2026, 3, 11)  # A Wednesday.


@pytest.mark.parametrize(
    ("question", "first", "end"),
    [
        ("What broke on 2025-06-03?", "2025-06-03", "2025-06-04"),
        ("on 3rd of June, 2025", "2025-06-03", "2025-06-04"),
        ("on Sept. 3, 2024", "2024-09-03", "2024-09-04"),
        ("on 29 February", "2024-02-29", "2024-03-01"),
        ("December 2025", "2025-12-01", "2026-01-01"),
        ("Where was she in May?", "2025-05-01", "2025-06-01"),
        ("during 2024", "2024-01-01", "2025-01-01"),
        ("Yesterday's call", "2026-03-10", "2026-03-11"),
        ("last week", "2026-03-02", "2026-03-09"),
        ("two months ago", "2026-01-01", "2026-02-01"),
        ("0 days ago", "2026-03-11", "2026-03-12"),
        ("last year", "2025-01-01", "2026-01-01"),
    ],
)
def test_the_latest_days_that_a_question_names(question, first, end):
    assert tuple(map(str, period_named_by(question, TODAY).spans[-1])) == (first, end)


@pytest.mark.parametrize(
    "question",
    [
        *("May I call June?", "order 2024", "INV-2025-06-03", "2025-13-45", "in 2031", "in marketing"),
        *("before 3 June 2025", "since last week", "the last day of the trial", "laſt week"),
    ],
)
def test_what_names_no_past_period(question):
    assert period_named_by(question, TODAY) is None
