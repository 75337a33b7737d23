from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.access.sign_in import create_link, first_admin_link, reset_link
from memadmin.access.staff import set_active
from memadmin.core.errors import Forbidden
from memadmin.models import SignInLink, Staff
from tests.fixtures.sign_in import PASSWORD, give_password, is_signed_in

FIRST_ADMIN = {"email": "Ada@example.com", "name": "Ada", "password1": PASSWORD, "password2": PASSWORD}


def test_opening_a_link_does_not_use_it_up_and_its_button_works_once(client, admin, reviewer_staff):
    link = create_link(admin, reviewer_staff.pk)
    assert [client.get(link).status_code, client.head(link).status_code] == [200, 200]
    assert not is_signed_in(client)
    assert client.post(link).url == "/accounts/password/set/"
    assert is_signed_in(client)
    assert Client().post(link).status_code == 404


def test_someone_who_forgot_their_password_is_asked_for_a_new_one(client, admin, reviewer_staff):
    give_password(reviewer_staff)
    page = client.post(create_link(admin, reviewer_staff.pk), follow=True)
    assert list(page.context["form"].fields) == ["password1", "password2"]
    client.post(page.request["PATH_INFO"], dict.fromkeys(["password1", "password2"], f"new {PASSWORD}"))
    reviewer_staff.refresh_from_db()
    assert reviewer_staff.check_password(f"new {PASSWORD}")


def test_a_new_link_ends_only_that_persons_earlier_links(admin, reviewer_staff, auditor_staff):
    links = [create_link(admin, staff.pk) for staff in (reviewer_staff, auditor_staff, reviewer_staff)]
    assert [Client().post(link).status_code for link in links] == [404, 302, 302]
    links = [create_link(admin, reviewer_staff.pk), reset_link(system_actor(), reviewer_staff.email)]
    assert [Client().post(link).status_code for link in links] == [404, 302]


def test_a_link_replaces_whoever_was_signed_in(client, admin, admin_staff, reviewer_staff):
    client.force_login(admin_staff)
    client.post(create_link(admin, reviewer_staff.pk))
    assert client.get("/accounts/").context["user"] == reviewer_staff


def test_another_site_cannot_press_the_button(admin, reviewer_staff):
    assert Client(enforce_csrf_checks=True).post(create_link(admin, reviewer_staff.pk)).status_code == 403


def test_a_link_expires(client, admin, reviewer_staff):
    yesterday = acting_at(admin, timezone.now() - timedelta(hours=24))
    assert client.post(create_link(yesterday, reviewer_staff.pk)).status_code == 404


def test_deactivation_cancels_links(client, admin, reviewer_staff):
    link = create_link(admin, reviewer_staff.pk)
    set_active(admin, reviewer_staff.pk, False)
    set_active(admin, reviewer_staff.pk, True)
    assert client.post(link).status_code == 404


@pytest.mark.parametrize("token", ["", "guess", "%00", "%ED%A0%80"])
def test_a_made_up_token_is_not_found(client, db, token):
    assert client.post(f"/accounts/link/?token={token}").status_code == 404


def test_the_token_is_not_stored(admin, reviewer_staff):
    token = create_link(admin, reviewer_staff.pk).partition("token=")[2]
    assert token not in str(list(SignInLink.objects.values()))


def test_only_an_admin_makes_links(reviewer, admin_staff):
    with pytest.raises(Forbidden):
        create_link(reviewer, admin_staff.pk)


def test_the_first_link_creates_one_admin(client, db):
    spare, link = first_admin_link(system_actor()), first_admin_link(system_actor())
    assert client.get(spare).status_code == 404
    assert client.post(link, FIRST_ADMIN | {"password2": "mistyped"}).status_code == 422
    assert client.post(link, FIRST_ADMIN).url == "/"
    assert is_signed_in(client)
    assert Client().post(spare, FIRST_ADMIN | {"email": "second@example.com"}).status_code == 404
    staff = Staff.objects.get()
    assert (staff.email, staff.role, staff.check_password(PASSWORD)) == ("ada@example.com", "admin", True)
    assert first_admin_link(system_actor()) is None


def test_the_first_link_dies_when_an_admin_is_added_another_way(client, db):
    link = first_admin_link(system_actor())
    Staff.objects.create(email="root@example.com", role="admin")
    assert client.post(link, FIRST_ADMIN).status_code == 404
