from django.urls import path

from memadmin.web.staff.upkeep import findings, policy

urlpatterns = [
    path("upkeep/", findings.upkeep, name="upkeep"),
    path("upkeep/<uuid:finding_id>/apply/", findings.apply, name="finding_apply"),
    path("upkeep/<uuid:finding_id>/dismiss/", findings.dismiss, name="finding_dismiss"),
    path("upkeep/<uuid:finding_id>/undo/", findings.undo, name="finding_undo"),
    path("upkeep/owners/<uuid:owner_id>/check/", findings.recheck, name="upkeep_recheck"),
    path("settings/policy/", policy.edit, name="settings_policy"),
    path("settings/policy/save/", policy.save, name="settings_policy_save"),
    path("settings/policy/document/", policy.document, name="policy_document"),
    path("settings/policy/document/<int:number>/", policy.document, name="policy_version"),
]
