from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.models import PortalLink, PortalSession
from memadmin.operations.cleanup import delete_expired_rows
from memadmin.privacy.portal.links import create_link


@pytest.mark.parametrize(("minutes", "left"), [(1, (1, 1)), (16, (0, 1)), (31, (0, 0))])
def test_portal_links_and_sign_ins_go_when_they_run_out(portal, host, minutes, left):
    create_link(host, "ana")
    delete_expired_rows(acting_at(system_actor(), timezone.now() + timedelta(minutes=minutes)))
    assert (PortalLink.objects.count(), PortalSession.objects.count()) == left
