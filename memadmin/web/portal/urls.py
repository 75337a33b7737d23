from django.urls import path

from memadmin.web.portal import downloads, login, memory_views, privacy_views

urlpatterns = [
    path("me/", memory_views.home, name="portal"),
    path("me/enter/", login.login, name="portal_enter"),
    path("me/ask/", login.request_link, name="portal_ask"),
    path("me/leave/", login.logout, name="portal_leave"),
    path("me/theme.css", login.theme, name="portal_theme"),
    path("me/more/", memory_views.more, name="portal_more"),
    path("me/download/json/", downloads.download_json, name="portal_json"),
    path("me/download/page/", downloads.download_page, name="portal_copy"),
    path("me/memories/<uuid:memory_id>/", memory_views.memory_detail, name="portal_memory"),
    path("me/memories/<uuid:memory_id>/confirm/", memory_views.confirm, name="portal_confirm"),
    path("me/memories/<uuid:memory_id>/deny/", memory_views.deny, name="portal_deny"),
    path("me/memories/<uuid:memory_id>/answer/", memory_views.answer, name="portal_answer"),
    path("me/memories/<uuid:memory_id>/correct/", memory_views.correct, name="portal_correct"),
    path("me/memories/<uuid:memory_id>/dispute/", memory_views.dispute, name="portal_dispute"),
    path("me/memories/<uuid:memory_id>/undispute/", memory_views.withdraw_dispute, name="portal_undispute"),
    path("me/choices/", privacy_views.your_choices, name="portal_choices"),
    path("me/request-access/", privacy_views.request_access, name="portal_request_access"),
    path("me/pause/", privacy_views.pause, name="portal_pause"),
    path("me/delete/", privacy_views.delete_some, name="portal_delete"),
    path("me/delete-everything/", privacy_views.delete_everything, name="portal_erase"),
    path("me/receipts/", privacy_views.find_receipt, name="portal_find_receipt"),
    path("me/receipts/<str:erasure_id>/", privacy_views.receipt, name="portal_receipt"),
]
