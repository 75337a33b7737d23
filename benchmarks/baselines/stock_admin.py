"""The lists that Django's admin gives for our tables, with our page size."""

from django.contrib import admin
from django.http import HttpRequest
from django.urls import path

from memadmin.models import Feedback, Memory, SpotCheck
from memadmin.urls import urlpatterns as dashboard


class Site(admin.AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active


class ReadOnly(admin.ModelAdmin):
    list_per_page = 50

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return True

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


class MemoryAdmin(ReadOnly):
    list_display = ("text", "subject", "status", "kind", "source_type", "owner_id", "written_at")
    list_filter = ("status", "kind")
    search_fields = ("text", "subject")


site = Site()
site.register(Memory, MemoryAdmin)
site.register(Feedback, ReadOnly, list_display=("run_id", "owner_id", "outcome", "cause", "at", "decided_at"))
site.register(SpotCheck, ReadOnly, list_display=("memory_id", "owner_id", "rule", "wrong", "drawn_at"))
urlpatterns = [path("stock/", site.urls), *dashboard]
