from django.urls import path

from memadmin.web.assets import asset

urlpatterns = [
    path("assets/app.css", asset, {"kind": "css"}, name="asset_css"),
    path("assets/app.js", asset, {"kind": "js"}, name="asset_js"),
]
