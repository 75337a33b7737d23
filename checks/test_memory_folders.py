"""Six published memory folders: each imports, shows its known figures, and exports byte for byte."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from memadmin.models import Owner, Staff
from memadmin.pages.budget_report import BudgetReport
from memadmin.pages.queries import LinkMap


class Known(NamedTuple):
    folder: str
    pages: int
    loaded: int
    lines: int
    never_linked: int = 0
    dangling: int = 0


FOLDERS = [
    Known("jamieadams-nerd__umrs-project", 25, 200, 311, never_linked=4),
    Known("Ign1s-Reiga__mc-server-orchestrator", 4, 5, 5),
    Known("Bonham-Tex-Account__CSharpOS", 9, 10, 10, dangling=1),
    Known("1139030773-cmd__codex-workflow-system", 6, 6, 6, dangling=2),
    Known("Akram012388__niotebook_v0.2", 3, 73, 73, never_linked=2),
    Known("SuperIzzo__Fwiz", 4, 5, 5),
]

pytestmark = pytest.mark.parametrize("known", FOLDERS, ids=lambda known: known.folder)


@pytest.fixture
def folder(known):
    return Path(os.environ["CHECK_DATA"]) / "memory-folders" / known.folder


@pytest.fixture
def owner(db, folder):
    call_command("import", folder, owner="project", trust=True)
    return Owner.objects.get()


@pytest.fixture
def staff(client, owner):
    client.force_login(Staff.objects.create(email="reviewer@example.com", role="reviewer"))
    return client


def files_in(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_budget_screen_shows_the_known_figures(known, owner, staff):
    assert (owner.page_count, owner.lines_loaded, owner.lines_total) == (
        known.pages,
        known.loaded,
        known.lines,
    )
    screen = staff.get(reverse("budget", args=[owner.pk])).text
    above, cut, below = screen.partition(f"Cut at line {known.loaded} of {known.lines}.")
    assert f"{known.loaded} of {known.lines} lines load" in above
    assert bool(cut) == (known.loaded < known.lines)
    assert above.count('class="index-line"') == known.loaded
    assert below.count('class="index-line lost"') == known.lines - known.loaded


def test_links_resolve_and_every_page_renders(known, owner, staff):
    now = timezone.now()
    targets, pages = LinkMap(owner, now).targets, list(owner.memories.all())
    assert len(BudgetReport(owner, now).reach.never_linked) == known.never_linked
    assert sum(len(targets.dangling(page.text, page.path)) for page in pages) == known.dangling
    for page in pages:
        assert "<article" in staff.get(reverse("page", args=[page.pk])).text, page.path


def test_the_export_is_the_folder_byte_for_byte(known, folder, owner, tmp_path):
    call_command("export", owner="project", format="folder", to=tmp_path / "out")
    exported = files_in(tmp_path / "out")
    assert len(exported) == known.pages
    assert exported == files_in(folder)
