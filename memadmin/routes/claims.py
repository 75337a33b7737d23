from django.urls import path

from memadmin.web.staff.claims import focus, listing

urlpatterns = [
    path("claims/", listing.claims, name="claims"),
    path("claims/bulk/", listing.decide_many, name="claims_bulk"),
    path("claims/next/", focus.next_claim, name="claim_next"),
    path("claims/<uuid:memory_id>/", focus.claim, name="claim"),
    path("claims/<uuid:memory_id>/approve/", focus.approve, name="claim_approve"),
    path("claims/<uuid:memory_id>/reject/", focus.reject, name="claim_reject"),
    path("claims/<uuid:memory_id>/ask/", focus.ask, name="claim_ask"),
    path("claims/<uuid:memory_id>/hand-over/", focus.hand_over, name="claim_hand_over"),
    path("claims/<uuid:memory_id>/note/", focus.add_note, name="claim_note"),
]
