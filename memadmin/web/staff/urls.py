from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, register_converter
from django.urls.converters import StringConverter
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.review.sources.queries import GroupBy
from memadmin.web.staff import (
    audit,
    budgets,
    owners,
    questions,
    runs,
    search,
    sources,
    undo,
)
from memadmin.web.staff.claims import card_views, detail_views, list_views, today_views
from memadmin.web.staff.decorators import auditor_view
from memadmin.web.staff.feedback import views as feedback_views
from memadmin.web.staff.imports import views as import_views
from memadmin.web.staff.insights import task_views
from memadmin.web.staff.insights import views as insight_views
from memadmin.web.staff.jobs import views as job_views
from memadmin.web.staff.memories import readers
from memadmin.web.staff.memories import views as memory_views
from memadmin.web.staff.overview import views as overview
from memadmin.web.staff.pages import views as page_views
from memadmin.web.staff.privacy import merge_views, notice_views, owner_views, register_views, request_views
from memadmin.web.staff.rules import playbook_views, procedure_views, proposal_views, skill_views
from memadmin.web.staff.settings import api_keys, members, policy, systems
from memadmin.web.staff.triage import rule_views, spot_check_views
from memadmin.web.staff.upkeep import views as upkeep_views


class GroupingConverter(StringConverter):
    regex = "|".join(GroupBy)


register_converter(GroupingConverter, "grouping")


@auditor_view
@require_safe
def settings_home(request: HttpRequest, actor: Actor) -> HttpResponse:
    return redirect("settings_policy" if actor.is_admin else "settings_staff")


_MEMBER = "settings/staff/<int:staff_id>/"
_FACTOR = "settings/staff/second-factor/"


urlpatterns = [
    # Overview, owners, memories and sources
    path("", overview.overview, name="overview"),
    path("target/", overview.target, name="overview_target"),
    path("find/", search.find, name="find"),
    path("decisions/", undo.decisions, name="decisions"),
    path("decisions/<uuid:operation_id>/", undo.decision, name="decision"),
    path("undo/<uuid:operation_id>/", undo.undo, name="undo"),
    path("owners/", owners.owners, name="owners"),
    path("owners/<uuid:owner_id>/", owners.owner, name="owner"),
    path("owners/<uuid:owner_id>/timeline/", owners.timeline, name="owner_timeline"),
    path("owners/<uuid:owner_id>/runs/", runs.owner_runs, name="owner_runs"),
    path("owners/<uuid:owner_id>/add/", memory_views.add, name="memory_add"),
    path("memories/<uuid:memory_id>/", memory_views.memory, name="memory"),
    path("memories/<uuid:memory_id>/correct/", memory_views.correct, name="memory_correct"),
    path("memories/<uuid:memory_id>/readers/", readers.change, name="memory_readers"),
    path("memories/<uuid:memory_id>/pin/", memory_views.pin, name="memory_pin"),
    path("memories/<uuid:memory_id>/retract/", memory_views.retract, name="memory_retract"),
    path("memories/<uuid:memory_id>/decide/", memory_views.decide_accepted, name="memory_decide"),
    path("memories/<uuid:memory_id>/restore/", memory_views.restore, name="memory_restore"),
    path("memories/<uuid:memory_id>/reinstate/", memory_views.reinstate, name="memory_reinstate"),
    path("memories/<uuid:memory_id>/unfold/<uuid:repeat_id>/", memory_views.unfold, name="memory_unfold"),
    path("runs/<uuid:run_id>/", runs.run, name="run"),
    path("sources/", sources.sources, name="sources"),
    path("sources/block/", sources.block, name="source_block"),
    path("sources/<grouping:by>/<uuid:example_id>/", sources.source_detail, name="source"),
    path("sources/<grouping:by>/<uuid:example_id>/revoke/", sources.revoke, name="source_revoke"),
    # Bad runs
    path("feedback/", feedback_views.bad_runs, name="bad_runs"),
    path("runs/<uuid:run_id>/feedback/", feedback_views.feedback, name="feedback"),
    path("runs/<uuid:run_id>/feedback/flag/", feedback_views.flag, name="feedback_flag"),
    path("runs/<uuid:run_id>/feedback/unflag/", feedback_views.unflag, name="feedback_unflag"),
    path("runs/<uuid:run_id>/feedback/blame/<uuid:memory_id>/", feedback_views.blame, name="feedback_blame"),
    path("runs/<uuid:run_id>/feedback/close/", feedback_views.close, name="feedback_close"),
    path("runs/<uuid:run_id>/feedback/undo/<uuid:operation_id>/", feedback_views.undo, name="feedback_undo"),
    # Claims
    path("claims/", list_views.claims, name="claims"),
    path("claims/bulk/", list_views.decide_many, name="claims_bulk"),
    path("claims/next/", detail_views.next_claim, name="claim_next"),
    path("claims/today/", today_views.today, name="today"),
    path("claims/today/capacity/", today_views.set_capacity, name="today_capacity"),
    path("claims/cards/next/", today_views.next_item, name="card_next"),
    path("claims/cards/<uuid:owner_id>/", card_views.card, name="card"),
    path("claims/cards/<uuid:owner_id>/preview/", card_views.preview, name="card_preview"),
    path("claims/cards/<uuid:owner_id>/decide/", card_views.decide, name="card_decide"),
    path("claims/<uuid:memory_id>/alike/", card_views.group, name="claim_group"),
    path("claims/<uuid:memory_id>/", detail_views.claim, name="claim"),
    path("claims/<uuid:memory_id>/preview/", detail_views.preview, name="claim_preview"),
    path("claims/<uuid:memory_id>/approve/", detail_views.approve, name="claim_approve"),
    path("claims/<uuid:memory_id>/keep-both/", detail_views.keep_both, name="claim_keep_both"),
    path("claims/<uuid:memory_id>/reject/", detail_views.reject, name="claim_reject"),
    path("claims/<uuid:memory_id>/ask/", detail_views.ask, name="claim_ask"),
    path("claims/<uuid:memory_id>/hand-over/", detail_views.hand_over, name="claim_hand_over"),
    path("claims/<uuid:memory_id>/note/", detail_views.add_note, name="claim_note"),
    # Questions
    path("questions/", questions.question_list, name="questions"),
    path("questions/<uuid:memory_id>/answer/", questions.answer, name="question_answer"),
    # Budgets and pages
    path("budgets/", budgets.owners_by_load, name="budgets"),
    path("budgets/<uuid:owner_id>/", budgets.owner_budget, name="budget"),
    path("budgets/<uuid:owner_id>/facts/", budgets.leave_out_view, name="budget_leave_out"),
    path("budgets/lines/<uuid:memory_id>/put-back/", budgets.put_back_view, name="budget_put_back"),
    path("budgets/lines/<uuid:memory_id>/shorten/", budgets.shorten_fact_view, name="budget_shorten_fact"),
    path(
        "budgets/lines/<uuid:memory_id>/<int:number>/shorten/",
        budgets.shorten_line_view,
        name="budget_shorten_line",
    ),
    path(
        "budgets/lines/<uuid:memory_id>/<int:number>/top/",
        budgets.move_to_top_view,
        name="budget_move_to_top",
    ),
    path(
        "budgets/lines/<uuid:memory_id>/<int:number>/split/",
        budgets.move_section_view,
        name="budget_move_section",
    ),
    path("owners/<uuid:owner_id>/pages/", page_views.owner_pages, name="owner_pages"),
    path("owners/<uuid:owner_id>/pages/new/", page_views.create, name="page_create"),
    path("pages/<uuid:memory_id>/", page_views.page, name="page"),
    path("pages/<uuid:memory_id>/source/", page_views.source, name="page_source"),
    path("pages/<uuid:memory_id>/history/", page_views.history, name="page_history"),
    path("pages/<uuid:memory_id>/edit/", page_views.edit, name="page_edit"),
    path("pages/<uuid:memory_id>/restore/", page_views.restore, name="page_restore"),
    # Tasks
    path("owners/<uuid:owner_id>/task/", runs.task, name="task"),
    path("memories/<uuid:memory_id>/promote/", runs.promote, name="note_promote"),
    # Rules
    path("rules/", proposal_views.waiting, name="rules"),
    path("rules/decided/", proposal_views.decided, name="rules_decided"),
    path("rules/playbooks/", playbook_views.index, name="playbooks"),
    path("rules/write/", playbook_views.write, name="rule_write"),
    path("rules/procedures/", procedure_views.index, name="procedures"),
    path("rules/procedures/write/", procedure_views.write, name="procedure_write"),
    path("rules/procedures/import/", skill_views.upload, name="procedures_import"),
    path("rules/procedures/propose/", skill_views.confirm, name="procedures_import_confirm"),
    path("rules/procedures/export/", skill_views.export, name="procedures_export"),
    path("proposals/<uuid:proposal_id>/", proposal_views.detail, name="proposal"),
    path("proposals/<uuid:proposal_id>/approve/", proposal_views.approve, name="proposal_approve"),
    path("proposals/<uuid:proposal_id>/reject/", proposal_views.reject, name="proposal_reject"),
    path("playbooks/<uuid:playbook_id>/", playbook_views.detail, name="playbook"),
    path("playbooks/<uuid:playbook_id>/compare/", playbook_views.compare, name="playbook_compare"),
    path("playbooks/<uuid:playbook_id>/edit/", playbook_views.edit, name="playbook_edit"),
    path("playbooks/<uuid:playbook_id>/move/", procedure_views.move, name="playbook_move"),
    path("playbooks/<uuid:playbook_id>/dismiss/", procedure_views.dismiss, name="procedure_dismiss"),
    path("playbooks/<uuid:playbook_id>/roll-back/", playbook_views.roll_back, name="playbook_roll_back"),
    # Upkeep and the policy
    path("upkeep/", upkeep_views.upkeep, name="upkeep"),
    path("upkeep/run/", upkeep_views.run, name="upkeep_run"),
    path("upkeep/<uuid:finding_id>/apply/", upkeep_views.apply, name="finding_apply"),
    path("upkeep/<uuid:finding_id>/dismiss/", upkeep_views.dismiss, name="finding_dismiss"),
    path("upkeep/<uuid:finding_id>/undo/", upkeep_views.undo, name="finding_undo"),
    path("upkeep/owners/<uuid:owner_id>/check/", upkeep_views.recheck, name="upkeep_recheck"),
    path("settings/policy/", policy.edit, name="settings_policy"),
    path("settings/policy/save/", policy.save, name="settings_policy_save"),
    path("settings/policy/document/", policy.document, name="policy_document"),
    path("settings/policy/document/<int:number>/", policy.document, name="policy_version"),
    # Triage rules and spot checks
    path("settings/triage/", rule_views.rule_list, name="triage_rules"),
    path("settings/triage/new/", rule_views.edit, name="triage_rule_new"),
    path("settings/triage/change/", rule_views.change, name="triage_change"),
    path("settings/triage/rules/<slug:rule_id>/", rule_views.rule_detail, name="triage_rule"),
    path("settings/triage/rules/<slug:rule_id>/edit/", rule_views.edit, name="triage_rule_edit"),
    path("claims/spot-checks/", spot_check_views.next_check, name="spot_check_next"),
    path("claims/spot-checks/<uuid:check_id>/", spot_check_views.check, name="spot_check"),
    path("claims/spot-checks/<uuid:check_id>/answer/", spot_check_views.answer, name="spot_check_answer"),
    path("claims/spot-checks/<uuid:check_id>/undo/", spot_check_views.undo, name="spot_check_undo"),
    # Insights
    path("insights/", insight_views.insights, name="insights"),
    path("insights/tasks/", task_views.task_list, name="saved_tasks"),
    path("insights/tasks/<uuid:run_id>/", task_views.edit, name="saved_task"),
    path("insights/tasks/<uuid:run_id>/delete/", task_views.delete, name="saved_task_delete"),
    # Imports
    path("imports/", import_views.imports, name="imports"),
    path("imports/preview/", import_views.preview, name="import_preview"),
    path("imports/run/", import_views.run, name="import_run"),
    path("imports/cancel/", import_views.cancel, name="import_cancel"),
    # Privacy
    path("requests/", request_views.request_list, name="requests"),
    path("requests/new/", request_views.log, name="request_log"),
    path("requests/<uuid:erasure_id>/", request_views.request_detail, name="request"),
    path("requests/<uuid:erasure_id>/erase/", request_views.execute, name="request_erase"),
    path("requests/<uuid:erasure_id>/hold/", request_views.hold, name="request_hold"),
    path("requests/<uuid:erasure_id>/release/", request_views.release, name="request_release"),
    path("requests/<uuid:erasure_id>/withdraw/", request_views.withdraw, name="request_withdraw"),
    path("requests/<uuid:erasure_id>/answer/", request_views.answer, name="request_answer"),
    path("requests/register/", register_views.register, name="request_register"),
    path("requests/systems/<uuid:notice_id>/", notice_views.detail, name="notice"),
    path("requests/systems/<uuid:notice_id>/confirm/", notice_views.confirm, name="notice_confirm"),
    path("requests/systems/<uuid:notice_id>/send/", notice_views.send_again, name="notice_send"),
    path("requests/lines/<uuid:review_id>/keep/", request_views.keep_line, name="rule_line_keep"),
    path("requests/lines/<uuid:review_id>/erase/", request_views.erase_line, name="rule_line_erase"),
    path("memories/<uuid:memory_id>/erase/", owner_views.erase_memory, name="memory_erase"),
    path("owners/<uuid:owner_id>/ids/", merge_views.ids, name="owner_ids"),
    path("owners/<uuid:owner_id>/merge/<uuid:other_id>/", merge_views.merge, name="owner_merge"),
    path("owners/<uuid:owner_id>/split/<uuid:merged_id>/", merge_views.split, name="owner_split"),
    path(
        "owners/<uuid:owner_id>/keys/<uuid:key_id>/extend/", merge_views.extend_key, name="owner_extend_key"
    ),
    path("owners/<uuid:owner_id>/erase/", owner_views.erase_owner, name="owner_erase"),
    path("owners/<uuid:owner_id>/export/", owner_views.export_owner, name="owner_export"),
    path("owners/<uuid:owner_id>/portal-link/", owner_views.portal_link, name="owner_portal_link"),
    path("settings/portal/", owner_views.portal_settings, name="settings_portal"),
    path("settings/systems/", systems.systems, name="settings_systems"),
    path("settings/systems/new/<slug:kind>/", systems.add, name="settings_system_add"),
    path("settings/systems/<uuid:system_id>/", systems.edit, name="settings_system"),
    path("settings/systems/<uuid:system_id>/secret/", systems.renew_secret, name="settings_system_secret"),
    path("settings/systems/<uuid:system_id>/remove/", systems.remove, name="settings_system_remove"),
    # Background work
    path("jobs/", job_views.jobs, name="jobs"),
    path("jobs/<uuid:job_id>/", job_views.job, name="job"),
    path("jobs/<uuid:job_id>/progress/", job_views.progress, name="job_progress"),
    path("jobs/<uuid:job_id>/cancel/", job_views.cancel, name="job_cancel"),
    path("jobs/<uuid:job_id>/download/", job_views.download, name="job_download"),
    # Audit and settings
    path("audit/", audit.log, name="audit"),
    path("audit/export.csv", audit.export, {"format_name": "csv"}, name="audit_csv"),
    path("audit/export.jsonl", audit.export, {"format_name": "jsonl"}, name="audit_jsonl"),
    path("settings/", settings_home, name="settings"),
    path("settings/agents/", api_keys.keys, name="settings_agents"),
    path("settings/agents/<int:agent_id>/audience/", api_keys.audience, name="settings_agent_audience"),
    path("settings/agents/<int:agent_id>/mode/", api_keys.mode, name="settings_agent_mode"),
    path("settings/agents/keys/<uuid:key_id>/arrival/", api_keys.arrival, name="settings_key_arrival"),
    path("settings/agents/keys/<uuid:key_id>/revoke/", api_keys.revoke, name="settings_key_revoke"),
    path("settings/staff/", members.members, name="settings_staff"),
    path(
        f"{_FACTOR}require/", members.require_second_factor, {"required": True}, name="settings_require_totp"
    ),
    path(f"{_FACTOR}relax/", members.require_second_factor, {"required": False}, name="settings_relax_totp"),
    path(_MEMBER, members.member, name="settings_member"),
    path(f"{_MEMBER}role/", members.role, name="settings_member_role"),
    path(f"{_MEMBER}link/", members.new_link, name="settings_member_link"),
    path(f"{_MEMBER}deactivate/", members.activity, {"active": False}, name="settings_member_deactivate"),
    path(f"{_MEMBER}reactivate/", members.activity, {"active": True}, name="settings_member_reactivate"),
    path(f"{_MEMBER}reset-totp/", members.reset_totp, name="settings_member_reset_totp"),
]
