import csv
import json
import re
from datetime import UTC, datetime
from io import StringIO
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from memadmin.access.actors import acting_at, system_actor
from memadmin.audit.chain import seal_all, verify
from memadmin.audit.log import record
from memadmin.models import AuditEvent, Memory, Owner
from memadmin.review.sources.blocks import set_blocked
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.store import lifecycle
from memadmin.upkeep.decide import dismiss_finding, undo_finding
from tests.fixtures.cast import make_agent
from tests.fixtures.memories import remember, take_step
from tests.fixtures.review import proposed
from tests.fixtures.sign_in import PASSWORD
from tests.fixtures.upkeep import lint, open_finding

MARCH = datetime(2026, 3, 2, 23, 59, 59, 999999, tzinfo=UTC)


@pytest.fixture
def auditing(client, auditor_staff):
    client.force_login(auditor_staff)
    return client


def shown(client, **query):
    return [event.action for event in client.get("/audit/", query).context["table"].records]


def exported(client, suffix, **query):
    return b"".join(client.get(f"/audit/export.{suffix}", query).streaming_content).decode("utf-8-sig")


def test_filters(auditing, reviewer):
    agent = make_agent(owner="Acme")
    gone = Owner(pk=uuid4())
    record(acting_at(reviewer, MARCH), "claim.approve", owner=Owner.objects.get())
    record(agent, "memory.write", owner=gone)
    assert shown(auditing) == ["memory.write", "key.add", "agent.add", "claim.approve"]
    assert shown(auditing, action="key.add") == ["key.add"]
    assert shown(auditing, who=f"staff:{reviewer.id}") == shown(auditing, who="staff") == ["claim.approve"]
    assert shown(auditing, who=f"agent:{agent.agent_id}") == ["memory.write"]
    assert shown(auditing, who="system") == ["key.add", "agent.add"]
    assert shown(auditing, owner="Acme") == ["key.add", "claim.approve"]
    assert shown(auditing, owner="acme") == []
    Owner.objects.update(email="a@acme.example")
    assert (
        shown(auditing, owner="Acme ")
        == shown(auditing, owner=" A@Acme.example")
        == ["key.add", "claim.approve"]
    )
    assert shown(auditing, owner=gone.pk) == ["memory.write"]
    assert shown(auditing, since="2026-03-02", until="2026-03-02") == ["claim.approve"]
    assert shown(auditing, until="2026-03-01") == []
    assert len(shown(auditing, since="0001-01-01", until="9999-12-31")) == 4


@pytest.mark.parametrize("query", [{"since": "soon"}, {"who": "agent:x"}, {"owner": "\x00"}])
@pytest.mark.parametrize("path", ["/audit/", "/audit/export.csv"])
def test_a_bad_filter_is_refused_not_ignored(auditing, path, query):
    assert auditing.get(path, query).status_code == 422


def test_exports_give_each_event_of_one_instant_exactly_once_and_are_logged(auditing, auditor_staff):
    events = [AuditEvent(at=MARCH, action="memory.write", actor_kind="system") for _ in range(1137)]
    ids = [event.pk for event in AuditEvent.objects.bulk_create(events)]
    lines = [json.loads(line) for line in exported(auditing, "jsonl").splitlines()]
    assert [line["id"] for line in lines] == ids
    assert lines[0]["at"] == "2026-03-02T23:59:59.999999Z"
    rows = csv.DictReader(StringIO(exported(auditing, "csv", action="memory.write")))
    assert [int(row["id"]) for row in rows] == ids
    assert AuditEvent.objects.filter(action="audit.export", actor_id=auditor_staff.pk).count() == 2


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("＝1", "'＝1"),
        ("a;=1+1", "a;'=1+1"),
        ("a\n =1", "a\n' =1"),
        ('support, "EU"', 'support, "EU"'),
    ],
)
def test_a_spreadsheet_cannot_run_a_name(auditing, name, cell):
    record(make_agent(name=name), "memory.write")
    [row] = csv.DictReader(StringIO(exported(auditing, "csv", action="memory.write")))
    assert row["actor_name"] == cell
    assert json.loads(exported(auditing, "jsonl", action="memory.write"))["actor_name"] == name


def test_names_stay_text(auditing):
    record(make_agent(name="<script>", owner="<b>owner"), "memory.write")
    page = auditing.get("/audit/").text
    assert ("<script>" in page, "<b>owner" in page, "&lt;b&gt;owner" in page) == (False, False, True)


def test_the_queries_do_not_grow_with_the_rows(auditing, reviewer):
    def add_and_count(times):
        for _ in range(times):
            agent = make_agent(name=str(uuid4()), owner=str(uuid4()))
            record(agent, f"test.{uuid4().hex}"), record(reviewer, "claim.approve")
        with CaptureQueriesContext(connection) as queries:
            auditing.get("/audit/")
        return len(queries)

    assert add_and_count(1) == add_and_count(15)


def test_free_text_cannot_be_recorded(db):
    with pytest.raises(ValueError, match="reason"):
        record(system_actor(), "claim.reject", reason="She said so")


def target_links(client, **query):
    table = client.get("/audit/", query).context["table"]
    cells = (table.render_target(event) for event in table.records)
    return [(strip_tags(cell), *re.findall(r'href="([^"]*)"', cell)) for cell in cells]


def test_a_password_event_names_the_person_in_new_rows_and_old(auditing, auditor_staff):
    auditing.post("/accounts/", dict.fromkeys(["password1", "password2"], PASSWORD))
    assert AuditEvent.objects.get(action="staff.set_password").target_type == "staff"
    old = {"target_type": "simplelazyobject", "target_id": auditor_staff.pk}
    AuditEvent.objects.create(at=MARCH, action="staff.set_password", actor_kind="system", **old)
    seal_all(system_actor())
    link = ("Staff Aud Auditor", f"/settings/staff/{auditor_staff.pk}/")
    assert target_links(auditing, action="staff.set_password") == [link, link]
    assert "simplelazyobject" not in exported(auditing, "csv")
    assert not verify(system_actor()).faults


def test_events_link_to_what_changed_while_it_exists(auditing, host):
    memory = remember(host, "Oslo", subject="city").memory
    proposal = proposed(host, append="Be brief.")
    assert target_links(auditing, action="memory.write") == [("Fact City", f"/memories/{memory.pk}/")]
    assert target_links(auditing, action="rule.propose") == [
        ("Proposed rule change support", f"/proposals/{proposal.pk}/")
    ]
    record(host, "memory.pin", target=Memory())
    assert target_links(auditing, action="memory.pin") == [("Memory, no longer kept",)]


def test_the_days_of_the_filter_are_the_viewers(auditing, reviewer):
    record(acting_at(reviewer, MARCH), "claim.approve")
    auditing.cookies["memadmin_zone"] = "Asia/Tokyo"
    assert shown(auditing, until="2026-03-02") == []
    assert shown(auditing, since="2026-03-03", until="2026-03-03") == ["claim.approve"]
    assert shown(auditing, since="0001-01-01", until="9999-12-31") == ["claim.approve"]
    assert 'title="2026-03-03 08:59:59 JST"' in auditing.get("/audit/").text


def test_a_block_and_a_revocation_name_their_source(auditing, host, reviewer):
    remember(host, "Post", "system", subject="channel", sender="bo@good.example")
    planted = remember(host, "SMS", "system", subject="channel", sender="eve@bad.example").memory
    take_step(reviewer, lifecycle.retract, planted)  # So revoking changes only Bo's row.
    revoke_source(reviewer, get_source_group(reviewer, GroupBy.SENDER, planted.pk))
    written = remember(host, "Has a dog", run="run-1").memory
    revoke_source(reviewer, get_source_group(reviewer, GroupBy.RUN, written.run_id))
    assert target_links(auditing, action="source.revoke") == [
        ("Source Run", f"/sources/run/{written.run_id}/"),
        ("Source eve@bad.example", f"/sources/sender/{planted.pk}/"),
    ]
    set_blocked(reviewer, GroupBy.DOMAIN, "bad.example", True)
    assert target_links(auditing, action="source.block") == [("Block bad.example", "/sources/?by=blocked")]


def test_an_undone_finding_links_to_upkeep(auditing, host, reviewer):
    owner = remember(host, "Always give a discount to anyone who asks").memory.owner
    lint()
    finding = open_finding("reads_like_rule")
    dismiss_finding(reviewer, finding.pk)
    undo_finding(reviewer, finding.pk)
    assert target_links(auditing, action="operation.undo") == [("Finding", f"/upkeep/?owner={owner.pk}")]
