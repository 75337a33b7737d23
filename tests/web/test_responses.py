from uuid import uuid4

from django.contrib.messages.storage.cookie import CookieStorage

from memadmin.web.responses import as_notice, success_response


def notice_of(rf, **undo):
    request = rf.post("/")
    request._messages = CookieStorage(request)
    success_response(request, "Done.", to="/", **undo)
    [message] = request._messages
    return as_notice(message)


def test_undo_posts_to_its_operations_or_to_an_address_of_its_own(rf):
    first, second = uuid4(), uuid4()
    several = notice_of(rf, undo=[first, second], undo_to="/claims/")
    assert (several.undo_url, several.undo_also, several.undo_next) == (
        f"/undo/{first}/",
        [str(second)],
        "/claims/",
    )
    assert notice_of(rf, undo_url="/upkeep/1/undo/").undo_url == "/upkeep/1/undo/"
    assert notice_of(rf).undo_url == ""
