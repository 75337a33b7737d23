from django.urls import path, re_path

from memadmin.api.app import api, no_such_call, with_problem_for_wrong_method

calls, app_name, namespace = api.urls
for call in calls:
    call.callback = with_problem_for_wrong_method(call.callback)  # type: ignore[union-attr]

urlpatterns = [
    path(
        "api/v1/", ([call for call in calls if getattr(call, "name", "") != "api-root"], app_name, namespace)
    ),
    re_path(r"^api/", no_such_call, name="no_such_call"),
]
