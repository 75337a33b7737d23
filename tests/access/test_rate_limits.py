from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.access.api_keys import add_key
from memadmin.access.rate_limits import check_key_rate_limit, consume
from memadmin.core.errors import RateLimited
from memadmin.models import RateWindow


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        yield traveller


def allowed(name, limit):
    try:
        consume(name, limit, 60)
    except RateLimited:
        return False
    return True


def test_a_small_limit_is_exact_and_the_window_reopens(db, clock):
    assert [allowed("form", 3) for _ in range(4)] == [True, True, True, False]
    assert allowed("another form", 3)
    clock.shift(timedelta(seconds=45))
    with pytest.raises(RateLimited) as refusal:
        consume("form", 3, 60)
    assert refusal.value.extra == {"retry_after": 15}
    clock.shift(timedelta(seconds=15))
    assert allowed("form", 3)


def test_a_large_limit_is_met_exactly_and_rarely_writes(db, clock):
    verbs = []
    with connection.execute_wrapper(lambda run, sql, *rest: verbs.append(sql.split()[0]) or run(sql, *rest)):
        assert sum(allowed("busy", 6000) for _ in range(6005)) == 6000
    assert 0 < len(verbs) - verbs.count("SELECT") <= 100


def test_threads_share_a_limit(transactional_db, clock):
    def try_ten(_):
        try:
            return sum(allowed("shared", 25) for _ in range(10))
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(try_ten, range(6))) == 25


def test_the_name_is_not_stored(db):
    consume("mail:ada@example.com", 3, 60)
    assert "ada@" not in RateWindow.objects.get().name


def test_a_key_is_stamped_once_a_minute_even_with_the_limit_off(
    db, settings, clock, django_assert_num_queries
):
    settings.RATE_LIMIT = 0
    key, _ = add_key(system_actor(), "support", ["read"])
    check_key_rate_limit(key)
    with django_assert_num_queries(0):
        check_key_rate_limit(key)
    clock.shift(timedelta(minutes=1))
    check_key_rate_limit(key)
    key.refresh_from_db()
    assert key.last_used_at == timezone.now()
