import base64
from datetime import timedelta
from urllib.parse import unquote

import pytest
from django.test import RequestFactory
from django.utils import timezone

from memadmin.core.errors import Invalid
from memadmin.models import Owner
from memadmin.web.pagination import capped_count, paginate


@pytest.fixture
def owners(db):
    now = timezone.now()
    return Owner.objects.bulk_create(
        Owner(
            external_id=f"secret{n * 7 % 23:02}",
            created_at=now,
            changed_at=now,
            load=n % 3 / 10,
            paused_at=now + timedelta(microseconds=n % 2) if n % 4 else None,
        )
        for n in range(23)
    )


def page(url, order, rows=None):
    return paginate(
        RequestFactory().get(url), Owner.objects.all() if rows is None else rows, order, per_page=5
    )


@pytest.mark.parametrize(
    "order",
    [["changed_at"], ["-load"], ["load", "-external_id"], ["paused_at"], ["-paused_at", "load"], ["-id"]],
)
def test_each_row_comes_once_forwards_and_the_same_backwards(owners, order):
    pages = [page("/", order)]
    while pages[-1].next_url:
        pages.append(page(pages[-1].next_url, order))
    walked = [row for each in pages for row in each.rows]
    assert walked == page("/?per_page=200", order).rows
    assert sorted(row.pk for row in walked) == [row.pk for row in owners]
    assert [page(each.previous_url, order).rows for each in pages[1:]] == [each.rows for each in pages[:-1]]
    assert not page(pages[1].previous_url, order).previous_url
    last = page(pages[0].last_url, order)
    assert (last.rows, last.next_url, last.first_url) == (walked[-5:], "", "/")
    assert page(last.previous_url, order).rows == walked[-10:-5]


def test_a_list_that_shrinks_skips_nothing(owners):
    first = page("/", ["changed_at"])
    Owner.objects.filter(pk__in=[row.pk for row in first.rows]).delete()
    assert page(first.next_url, ["changed_at"]).rows == owners[5:10]


def test_a_cursor_holds_no_personal_text(owners):
    cursor = unquote(page("/", ["external_id"]).next_url).partition("=")[2].partition(":")[0]
    content = base64.urlsafe_b64decode(cursor + "==").decode()
    assert "secret" not in content
    assert content.startswith("[[]")


def test_a_cursor_of_another_order_is_refused(owners):
    with pytest.raises(Invalid, match="not valid"):
        page(page("/", ["load"]).next_url, ["changed_at"])


@pytest.mark.parametrize(("asked", "rows"), [("-3", 1), ("x", 5), ("9" * 5000, 5), ("999", 23)], ids=range(4))
def test_the_page_size_is_clamped(owners, asked, rows):
    assert len(page(f"/?per_page={asked}", ["load"]).rows) == rows


def test_a_count_says_when_it_stopped(owners):
    assert [capped_count(Owner.objects.all(), cap) for cap in (22, 23)] == [(22, True), (23, False)]
