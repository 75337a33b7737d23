from django.urls import path

from memadmin.web.staff.rules import playbooks, proposals

urlpatterns = [
    path("rules/", proposals.waiting, name="rules"),
    path("rules/decided/", proposals.decided, name="rules_decided"),
    path("rules/playbooks/", playbooks.index, name="playbooks"),
    path("rules/write/", playbooks.write, name="rule_write"),
    path("proposals/<uuid:proposal_id>/", proposals.detail, name="proposal"),
    path("proposals/<uuid:proposal_id>/approve/", proposals.approve, name="proposal_approve"),
    path("proposals/<uuid:proposal_id>/reject/", proposals.reject, name="proposal_reject"),
    path("playbooks/<uuid:playbook_id>/", playbooks.detail, name="playbook"),
    path("playbooks/<uuid:playbook_id>/compare/", playbooks.compare, name="playbook_compare"),
    path("playbooks/<uuid:playbook_id>/edit/", playbooks.edit, name="playbook_edit"),
    path("playbooks/<uuid:playbook_id>/roll-back/", playbooks.roll_back, name="playbook_roll_back"),
]
