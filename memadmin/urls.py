from django.urls import URLPattern, URLResolver

from memadmin.discovery import modules_in

handler404 = "memadmin.web.failures.not_found"
handler500 = "memadmin.web.failures.server_error"

urlpatterns: list[URLPattern | URLResolver] = [
    pattern for module in modules_in("memadmin.routes") for pattern in module.urlpatterns
]
