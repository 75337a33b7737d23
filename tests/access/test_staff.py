from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from memadmin.access.actors import staff_actor
from memadmin.access.staff import active_admins, add_staff, change_role, set_active
from memadmin.core.errors import Conflict, Forbidden, Invalid, Problem
from tests.fixtures.cast import make_staff


@pytest.mark.parametrize(
    ("email", "role", "refusal"),
    [
        ("ADA@example.com", "reviewer", Conflict),
        ("not an address", "reviewer", Invalid),
        ("a\x00@example.com", "reviewer", Invalid),
        ("a@example.com\nBcc: b@example.com", "reviewer", Invalid),
        ("new@example.com", "owner", Invalid),
    ],
)
def test_bad_staff_are_refused(admin, email, role, refusal):
    with pytest.raises(refusal):
        add_staff(admin, email, role)


def test_a_reviewer_cannot_promote_themselves(reviewer, reviewer_staff):
    with pytest.raises(Forbidden):
        change_role(reviewer, reviewer_staff.pk, "admin")


def test_the_last_admin_stays(admin, admin_staff):
    set_active(admin, make_staff("admin", "Gone Admin").pk, False)
    with pytest.raises(Conflict, match="last admin"):
        change_role(admin, admin_staff.pk, "reviewer")
    with pytest.raises(Conflict, match="last admin"):
        set_active(admin, admin_staff.pk, False)


def test_two_admins_stepping_down_at_once_leave_one(transactional_db):
    pair, together = [make_staff("admin", name) for name in ("Ada", "Bo")], Barrier(2)

    def step_down(staff):
        together.wait()
        try:
            return bool(change_role(staff_actor(staff), staff.pk, "reviewer"))
        except Problem:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(step_down, pair)) == [False, True]
    assert active_admins().count() == 1
