from django.urls import URLPattern, path, re_path

from memadmin.api.app import api, no_such_call, with_problem_for_wrong_method

# Not `app_name`, which Django would take as the namespace of this whole module.
calls, application, namespace = api.urls
for call in calls:
    if isinstance(call, URLPattern):
        call.callback = (
            no_such_call if call.name == "api-root" else with_problem_for_wrong_method(call.callback)
        )

urlpatterns = [
    path("api/v1/", (calls, application, namespace)),
    re_path(r"^api/", no_such_call, name="no_such_call"),
]
