from django.urls import include, path

handler404 = "memadmin.web.errors.not_found"
handler500 = "memadmin.web.errors.server_error"

urlpatterns = [
    path("", include("memadmin.api.urls")),
    path("", include("memadmin.mcp.urls")),
    path("", include("memadmin.web.urls")),
]
