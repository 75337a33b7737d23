from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.urls import URLPattern, path, re_path
from ninja import NinjaAPI

from memadmin.api.app import api, no_such_call, with_problem_for_wrong_method
from memadmin.api.mem0 import routes as mem0


def _with_problems(calls: NinjaAPI, unknown: Callable[..., HttpResponse]) -> Any:
    urls = calls.urls
    for call in urls[0]:
        if isinstance(call, URLPattern):
            call.callback = (
                unknown if call.name == "api-root" else with_problem_for_wrong_method(call.callback)
            )
    return urls


urlpatterns = [
    path("api/v1/", _with_problems(api, no_such_call)),
    re_path(r"^api/", no_such_call, name="no_such_call"),
    path("mem0/", _with_problems(mem0.api, mem0.not_covered)),
    re_path(r"^mem0/", mem0.not_covered, name="mem0_not_covered"),
]
