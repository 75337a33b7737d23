from django.urls import include, path

from memadmin.web import health
from memadmin.web.acknowledge import acknowledge
from memadmin.web.assets import asset

urlpatterns = [
    path("assets/app.css", asset, {"kind": "css"}, name="asset_css"),
    path("assets/app.js", asset, {"kind": "js"}, name="asset_js"),
    path("acknowledge/", acknowledge, name="acknowledge"),
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
    path("metrics", health.metrics, name="metrics"),
    path("", include("memadmin.web.staff.urls")),
    path("", include("memadmin.web.portal.urls")),
    path("", include("memadmin.web.accounts.urls")),
]
