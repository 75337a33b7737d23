from django.urls import path

from memadmin.web.staff import imports

urlpatterns = [
    path("imports/", imports.imports, name="imports"),
    path("imports/preview/", imports.preview, name="import_preview"),
    path("imports/run/", imports.run, name="import_run"),
    path("imports/cancel/", imports.cancel, name="import_cancel"),
]
