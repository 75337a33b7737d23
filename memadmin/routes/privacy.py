from django.urls import path

from memadmin.web.staff import privacy, requests

urlpatterns = [
    path("requests/", requests.request_list, name="requests"),
    path("requests/new/", requests.log, name="request_log"),
    path("requests/<uuid:erasure_id>/", requests.request_detail, name="request"),
    path("requests/<uuid:erasure_id>/erase/", requests.carry_out, name="request_erase"),
    path("requests/<uuid:erasure_id>/hold/", requests.hold, name="request_hold"),
    path("requests/<uuid:erasure_id>/release/", requests.release, name="request_release"),
    path("requests/<uuid:erasure_id>/withdraw/", requests.withdraw, name="request_withdraw"),
    path("requests/lines/<uuid:review_id>/keep/", requests.keep_line, name="rule_line_keep"),
    path("requests/lines/<uuid:review_id>/erase/", requests.erase_line, name="rule_line_erase"),
    path("memories/<uuid:memory_id>/erase/", privacy.erase_memory, name="memory_erase"),
    path("owners/<uuid:owner_id>/erase/", privacy.erase_owner, name="owner_erase"),
    path("owners/<uuid:owner_id>/export/", privacy.export_owner, name="owner_export"),
    path("owners/<uuid:owner_id>/portal-link/", privacy.portal_link, name="owner_portal_link"),
    path("settings/portal/", privacy.portal_settings, name="settings_portal"),
]
