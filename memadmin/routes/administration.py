from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_safe

from memadmin.core.actors import Actor
from memadmin.web.staff import audit, keys, members
from memadmin.web.staff.guards import admin_view


@admin_view
@require_safe
def settings_home(request: HttpRequest, actor: Actor) -> HttpResponse:
    return redirect("settings_policy")


_MEMBER = "settings/staff/<int:staff_id>/"
_FACTOR = "settings/staff/second-factor/"

urlpatterns = [
    path("audit/", audit.log, name="audit"),
    path("audit/export.csv", audit.export, {"format_name": "csv"}, name="audit_csv"),
    path("audit/export.jsonl", audit.export, {"format_name": "jsonl"}, name="audit_jsonl"),
    path("settings/", settings_home, name="settings"),
    path("settings/agents/", keys.keys, name="settings_agents"),
    path("settings/agents/keys/<uuid:key_id>/revoke/", keys.revoke, name="settings_key_revoke"),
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
    path(f"{_MEMBER}reset-totp/", members.reset_second_factor, name="settings_member_reset_totp"),
]
