import html
import re

from django.urls import reverse

from memadmin.core.markdown.html import RENDERED_CHARS
from memadmin.models import AuditEvent
from memadmin.privacy.erasure.erase import erase_memories
from tests.fixtures.memories import remember
from tests.fixtures.pages import INDEX

PAGE = "/memories/a.md"
TEXT = "one\ntwo\nthree\n"
HOSTILE = """---
name: <img src="/probe/name" onerror="window.ran = true">
---
# <script>window.ran = true</script>

<img src="/probe/tag" onerror="window.ran = true">
<div hx-get="/probe/htmx" hx-trigger="load" data-hx-post="/probe/post">htmx</div>
<link rel="stylesheet" href="/probe/style"><style>main { display: none }</style>
<iframe src="/probe/frame"></iframe><form action="/probe/form"><button>Go</button></form>
<meta http-equiv="refresh" content="0;url=/probe/refresh"></textarea></li></ol>

![remote](https://images.invalid/probe/pixel.png) [script](javascript:window.ran=true) [local](/probe/link)
[[x" hx-get="/probe/wiki]]
"""


def url(name, row):
    return reverse(name, args=[row.pk])


def save(client, seen, text, path=PAGE):
    """As a browser sends it."""
    return client.post(url("page_edit", seen), {"path": path, "text": text.replace("\n", "\r\n")})


def form_in(response):
    action = re.search(r'<form id="editor"[^>]* action="([^"]*)"', response.text)[1]
    return action, html.unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", response.text, re.DOTALL)[1])


def test_pages_are_listed_as_a_tree_with_the_drafts_apart(screen, tool, web_tool):
    for path in ("trips/2025/faro.md", "trips/plans.md", "zoo.md", "MEMORY.md", "Billing.md"):
        owner = tool.create(f"/memories/{path}", "text").owner
    web_tool.create("/memories/draft.md", "draft")
    drafts, tree = screen.get(url("owner_pages", owner)).text.split('id="tree-title"')
    rows = re.findall(r'class="depth-(\d)".*?page-name"[^>]*>([^<]+)', tree, re.DOTALL)
    assert [" " * int(depth) + name for depth, name in rows] == [
        *("MEMORY.md", "Billing.md", "zoo.md", "trips/", " plans.md", " 2025/", "  faro.md")
    ]
    assert "draft.md" in drafts
    assert AuditEvent.objects.filter(owner_id=owner.pk, actor_kind="staff").exists()


def test_links_lead_to_the_owners_own_pages_and_back(screen, tool):
    tool.but(owner="bo").create("/memories/theirs.md", "[[billing]]")
    target = tool.create("/memories/f/b_1.md", "---\nname: Billing\n---\n")
    linking = tool.create(PAGE, "See [[billing]], and [[theirs]].")
    index = tool.create(INDEX, "Title\n- [B](f/b_1.md)")
    shown = screen.get(url("page", linking)).text
    assert f'<a href="{url("page", target)}" rel="noopener noreferrer nofollow">billing</a>' in shown
    assert '<span class="page-dangling">theirs</span>' in shown
    backlinks = re.findall(r'href="([^"]*#L\d+)"', screen.get(url("page", target)).text)
    assert sorted(backlinks) == sorted(
        [url("page_source", index) + "#L2", url("page_source", linking) + "#L1"]
    )


def test_a_page_too_long_to_format_can_be_read_whole(screen, tool):
    page = tool.create(PAGE, "word " * (RENDERED_CHARS // 5) + "last")
    assert "Too long to format" in screen.get(url("page", page)).text
    assert "word last" in screen.get(url("page_source", page)).text


def test_a_fact_is_not_a_page(screen, host):
    fact = remember(host, "A fact").memory
    assert {screen.get(url(name, fact)).status_code for name in ("page", "page_edit", "page_history")} == {
        404
    }


def test_an_edit_is_a_version_by_staff_with_the_pages_line_endings(screen, tool, reviewer_staff):
    seen = tool.create(PAGE, TEXT)
    save(screen, seen, TEXT)
    assert tool.rows().count() == 1
    save(screen, seen, "one\n2\nthree\n", path="/memories/b.md")
    now = tool.newest("/memories/b.md")
    assert tool.active() == {now.path: "one\n2\nthree\n"}
    assert (now.chain, now.source_type, now.written_by) == (seen.chain, "staff", reviewer_staff)


def test_an_agents_edit_and_rename_at_the_same_moment_are_kept(screen, tool):
    seen = tool.create(PAGE, TEXT)
    tool.replace(PAGE, "one", "1")
    tool.do("rename", old_path=PAGE, new_path="/memories/b.md")
    assert save(screen, seen, "one\ntwo\n3\n").status_code == 302
    assert tool.active() == {"/memories/b.md": "1\ntwo\n3\n"}


def test_edits_to_one_line_are_shown_together_until_settled(screen, tool):
    seen = tool.create(PAGE, TEXT)
    tool.replace(PAGE, "two", "agent's")
    response = save(screen, seen, "one\nmine\nthree\n")
    action, text = form_in(response)
    assert (response.status_code, "agent's\n=======\nmine" in text) == (409, True)
    assert screen.post(action, {"path": PAGE, "text": text}).status_code == 422
    assert tool.active() == {PAGE: "one\nagent's\nthree\n"}
    screen.post(action, {"path": PAGE, "text": "both"})
    assert tool.active() == {PAGE: "both"}


def test_an_edit_to_a_page_that_was_deleted_is_not_lost(screen, tool):
    seen = tool.create(PAGE, TEXT)
    tool.do("delete", path=PAGE)
    action, text = form_in(save(screen, seen, "mine\n"))
    assert tool.active() == {}
    screen.post(action, {"path": PAGE, "text": text})
    assert tool.active() == {PAGE: "mine\n"}


def test_a_form_that_was_open_during_an_erasure_brings_nothing_back(screen, tool, host):
    secret = tool.create(PAGE, "Asthma")
    index = tool.create(INDEX, "- [Health](a.md) — wheezes\n- one\n- two\n")
    length = re.search(r'name="length" value="(\d+)"', screen.get(url("page_edit", index)).text)[1]
    erase_memories(host, "ana", [secret.pk])
    fields = {"path": INDEX, "text": index.text + "- three\n", "length": length}
    for action in (url("page_edit", index), reverse("budget_shorten_line", args=[index.pk, 2])):
        assert screen.post(action, fields).status_code == 409
    assert tool.active() == {INDEX: "- one\n- two\n"}


def test_no_form_overwrites_another_page(screen, tool):
    seen, other = tool.create(PAGE, TEXT), tool.create("/memories/b.md", "other")
    assert save(screen, seen, "mine", path=other.path).status_code == 409
    response = screen.post(url("page_create", seen.owner), {"path": "b.md", "text": "mine"})
    assert (response.status_code, form_in(response)[1]) == (409, "mine")
    assert tool.active() == {PAGE: TEXT, other.path: "other"}


def test_an_earlier_version_is_restored_as_a_new_one(screen, tool):
    first = tool.create(PAGE, TEXT)
    second = tool.replace(PAGE, "two", "2")
    assert re.search(r"diff-removed.*>two<.*diff-added.*>2<", screen.get(url("page_history", second)).text)
    assert screen.post(url("page_restore", first), {"current": first.pk}).status_code == 409
    screen.post(url("page_restore", first), {"current": second.pk})
    assert (tool.active(), tool.newest(PAGE).supersedes_id) == ({PAGE: TEXT}, second.pk)


def test_a_deleted_page_is_restored_unless_its_path_is_in_use(screen, tool):
    first = tool.create(PAGE, TEXT)
    tool.do("delete", path=PAGE)
    tool.create(PAGE, "another")
    assert screen.post(url("page_restore", first)).status_code == 409
    tool.do("delete", path=PAGE)
    screen.post(url("page_restore", first))
    assert (tool.active(), tool.newest(PAGE).chain) == ({PAGE: TEXT}, first.chain)


def test_neither_editing_nor_restoring_is_a_way_round_review(screen, tool, web_tool):
    page = tool.create(PAGE, TEXT)
    draft = web_tool.replace(PAGE, "two", "planted")
    assert screen.post(url("page_restore", draft), {"current": page.pk}).status_code == 422
    assert save(screen, draft, draft.text).status_code == 422
    assert tool.active() == {PAGE: TEXT}


def test_a_hostile_page_is_inert_even_without_the_content_security_policy(visit, tool):
    hostile = tool.create(INDEX, HOSTILE)
    tool.create(
        '/memories/<img src=probe onerror="window.ran=true">.md', "---\ndescription: <b id=probe>\n---\n"
    )
    page = visit("/budgets/", "reviewer", bypass_csp=True)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    screens = [url(name, hostile) for name in ("page", "page_source", "page_history", "page_edit")]
    for address in (*screens, url("budget", hostile.owner), url("owner_pages", hostile.owner)):
        page.goto(address, wait_until="networkidle")
        assert "window.ran" in page.locator("main").text_content(), address
        assert page.evaluate("window.ran") is None, address
        live = "script, img, iframe, style, link, meta, #probe, [hx-get], [href*=probe], [href^=javascript]"
        assert page.locator("main").locator(live).count() == 0, address
    assert not [address for address in requested if "probe" in address]


def test_reading_editing_and_restoring_in_a_browser(visit, check_page, tool, web_tool):
    tool.create(
        "/memories/billing/terms.md", "---\nname: Terms\ndescription: Net 30\n---\n# Terms\n\nNet 30.\n"
    )
    web_tool.replace("/memories/billing/terms.md", "Net 30.", "Net 90.")
    index = tool.create(INDEX, "# Ana\n\n- [[Terms]] and [[gone]]\n\n| a | b |\n|-|-|\n| 1 | `2` |\n")
    page = visit(url("owner_pages", index.owner), "reviewer")
    check_page(page, "pages")
    page.get_by_role("link", name="MEMORY.md").click()
    check_page(page, "page")
    page.get_by_role("link", name="Terms", exact=True).click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Markdown").fill("# Terms\n\nNet 45.\n")
    page.get_by_role("button", name="Save").click()
    page.locator("article", has_text="Net 45.").wait_for()
    assert tool.active()["/memories/billing/terms.md"] == "# Terms\n\nNet 45.\n"
    page.get_by_role("link", name="Source", exact=True).click()
    check_page(page, "page-source")
    page.get_by_role("link", name="History").click()
    check_page(page, "page-history")
    page.get_by_role("link", name="Superseded").click()
    page.get_by_role("button", name="Restore this version").click()
    page.locator(".notice", has_text="Restored").wait_for()
    assert tool.active()["/memories/billing/terms.md"].endswith("Net 30.\n")
