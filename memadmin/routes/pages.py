from django.urls import path

from memadmin.web.staff import budget_fixes, budgets, page_editing, pages

urlpatterns = [
    path("budgets/", budgets.owners_by_load, name="budgets"),
    path("budgets/<uuid:owner_id>/", budgets.owner_budget, name="budget"),
    path("budgets/lines/<uuid:memory_id>/shorten/", budget_fixes.shorten_fact, name="budget_shorten_fact"),
    path(
        "budgets/lines/<uuid:memory_id>/<int:number>/shorten/",
        budget_fixes.shorten_line,
        name="budget_shorten_line",
    ),
    path(
        "budgets/lines/<uuid:memory_id>/<int:number>/top/",
        budget_fixes.move_to_top,
        name="budget_move_to_top",
    ),
    path(
        "budgets/lines/<uuid:memory_id>/<int:number>/split/",
        budget_fixes.move_section,
        name="budget_move_section",
    ),
    path("owners/<uuid:owner_id>/pages/", pages.owner_pages, name="owner_pages"),
    path("owners/<uuid:owner_id>/pages/new/", page_editing.create, name="page_create"),
    path("pages/<uuid:memory_id>/", pages.page, name="page"),
    path("pages/<uuid:memory_id>/source/", pages.source, name="page_source"),
    path("pages/<uuid:memory_id>/history/", pages.history, name="page_history"),
    path("pages/<uuid:memory_id>/edit/", page_editing.edit, name="page_edit"),
    path("pages/<uuid:memory_id>/restore/", page_editing.restore, name="page_restore"),
]
