from memadmin.pages.index_fixes import set_recall_only
from tests.fixtures.memories import remember
from tests.fixtures.pages import INDEX
from tests.guarantees.routes import REVIEWERS, STAFF, Row


def owner(world):
    return {"owner_id": world.owner.pk}


def fact(world):
    return {"memory_id": world.fact.pk}


def page(world):
    return {"memory_id": world.page.pk}


def section(world):
    index = remember(world.host, "# Notes\n- one\n## Old\n- two\n", path=INDEX).memory
    return {"memory_id": index.pk, "number": 3}


def left_out(world):
    set_recall_only(world.reviewer, world.owner, [world.fact.pk], True)
    return fact(world)


def fields(world):
    return {"path": "/memories/new.md", "text": "New"}


EDITORS = {
    "budget_shorten_fact": fact,
    "budget_shorten_line": section,
    "budget_move_section": section,
    "budget_move_to_top": section,
    "page_create": owner,
    "page_edit": page,
}

ROWS = [
    Row("budgets", "GET", STAFF),
    *(Row(name, "GET", STAFF, owner) for name in ("budget", "owner_pages")),
    *(Row(name, "GET", STAFF, page) for name in ("page", "page_source", "page_history")),
    *(Row(name, "GET", REVIEWERS, kwargs) for name, kwargs in EDITORS.items()),
    *(Row(name, "POST", REVIEWERS, kwargs, fields) for name, kwargs in EDITORS.items()),
    Row("budget_leave_out", "GET", REVIEWERS, owner),
    Row("budget_leave_out", "POST", REVIEWERS, owner, lambda w: {"facts": str(w.fact.pk)}),
    Row("budget_put_back", "POST", REVIEWERS, left_out),
    Row("page_restore", "POST", REVIEWERS, page),
]
