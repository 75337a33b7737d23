from django.urls import path

from memadmin.web.portal import browsing, deciding, deleting, entering

urlpatterns = [
    path("me/", browsing.home, name="portal"),
    path("me/enter/", entering.enter, name="portal_enter"),
    path("me/ask/", entering.ask, name="portal_ask"),
    path("me/leave/", entering.leave, name="portal_leave"),
    path("me/theme.css", entering.theme, name="portal_theme"),
    path("me/more/", browsing.more, name="portal_more"),
    path("me/download/json/", browsing.download_json, name="portal_json"),
    path("me/download/page/", browsing.download_page, name="portal_copy"),
    path("me/memories/<uuid:memory_id>/", deciding.memory, name="portal_memory"),
    path("me/memories/<uuid:memory_id>/confirm/", deciding.confirm, name="portal_confirm"),
    path("me/memories/<uuid:memory_id>/deny/", deciding.deny, name="portal_deny"),
    path("me/memories/<uuid:memory_id>/correct/", deciding.correct, name="portal_correct"),
    path("me/memories/<uuid:memory_id>/dispute/", deciding.dispute, name="portal_dispute"),
    path("me/memories/<uuid:memory_id>/undispute/", deciding.withdraw_dispute, name="portal_undispute"),
    path("me/choices/", deleting.your_choices, name="portal_choices"),
    path("me/pause/", deleting.pause, name="portal_pause"),
    path("me/delete/", deleting.delete_some, name="portal_delete"),
    path("me/delete-everything/", deleting.delete_everything, name="portal_erase"),
    path("me/receipts/", deleting.find_receipt, name="portal_find_receipt"),
    path("me/receipts/<str:erasure_id>/", deleting.receipt, name="portal_receipt"),
]
