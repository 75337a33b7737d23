from django.urls import URLPattern, path, re_path

from memadmin.api.app import api, no_such_call, with_problem_for_wrong_method

calls, app_name, namespace = api.urls
for call in calls:
    if isinstance(call, URLPattern):
        call.callback = (
            no_such_call if call.name == "api-root" else with_problem_for_wrong_method(call.callback)
        )

urlpatterns = [
    path("api/v1/", (calls, app_name, namespace)),
    re_path(r"^api/", no_such_call, name="no_such_call"),
]
