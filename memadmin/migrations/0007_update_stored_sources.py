"""Brings what version 0.1.0 stored about sources and rejections up to date."""

from typing import Any
from uuid import UUID

from django.db import migrations
from django.db.models import Q

from memadmin.core.sources import Source, bare_address, domain_of
from memadmin.store import fingerprints
from memadmin.store.revocations import source_digest

SOURCED = ("Memory", "Refusal", "Repeat", "Proposal")
COLUMNS = {"sender": "source_address", "domain": "source_domain", "ref": "source_ref", "run": "run_id"}


def label_blocks(apps: Any, schema_editor: Any) -> None:
    """A block's name was read from an example row, which its audit event names."""
    Fingerprint, BlockLabel = (apps.get_model("memadmin", name) for name in ("Fingerprint", "BlockLabel"))
    blocked = set(Fingerprint.objects.filter(reason="blocked").values_list("digest", flat=True))
    staff = {str(pk): pk for pk in apps.get_model("memadmin", "Staff").objects.values_list("pk", flat=True)}
    for event in (
        apps.get_model("memadmin", "AuditEvent").objects.filter(action="source.block").order_by("pk")
    ):
        digest, kind = event.detail.get("fingerprint"), event.detail.get("by")
        if digest in blocked and kind in COLUMNS:
            label = {
                "kind": kind,
                "name": _value(apps, event.detail.get("example"), kind) or "",
                "staff_id": staff.get(event.actor_id) if event.actor_kind == "staff" else None,
            }
            BlockLabel.objects.update_or_create(digest=digest, defaults=label)


def bare_addresses(apps: Any, schema_editor: Any) -> None:
    """`a@b (Name)` and `mailto:a@b` were sources of their own. Each joins `a@b`, and so does its block."""
    Fingerprint, BlockLabel = (apps.get_model("memadmin", name) for name in ("Fingerprint", "BlockLabel"))
    odd = (
        Q(source_address__contains="(")
        | Q(source_address__contains="mailto:")
        | Q(source_address__contains="<")
    )
    for model in (apps.get_model("memadmin", name) for name in SOURCED):
        for old in set(model.objects.filter(odd).values_list("source_address", flat=True)):
            if (new := bare_address(old)) == old:
                continue
            domain = domain_of(Source("", sender=new))
            model.objects.filter(source_address=old).update(
                source_address=new, **({"source_domain": domain} if domain else {})
            )
            was, now = fingerprints.keyed("source", "sender", old), fingerprints.of_source("sender", new)
            if block := Fingerprint.objects.filter(digest=was, reason="blocked").first():
                staff_id = BlockLabel.objects.filter(digest=was).values_list("staff", flat=True).first()
                Fingerprint.objects.get_or_create(digest=now, defaults={"reason": "blocked", "at": block.at})
                BlockLabel.objects.get_or_create(
                    digest=now, defaults={"kind": "sender", "name": new, "staff_id": staff_id}
                )
                BlockLabel.objects.filter(digest=was).delete()
                block.delete()


def record_revocations(apps: Any, schema_editor: Any) -> None:
    Revocation, Transition = (apps.get_model("memadmin", name) for name in ("Revocation", "Transition"))
    events = apps.get_model("memadmin", "AuditEvent").objects.filter(action="source.revoke")
    for operation, kind in set(events.values_list("operation", "detail__by")):
        steps = Transition.objects.filter(operation=operation, to_status="retracted", cancelled=False)
        if kind in COLUMNS and (name := _value(apps, steps.values_list("memory", flat=True).first(), kind)):
            Revocation.objects.get_or_create(id=operation, defaults={"digest": source_digest(kind, name)})


def fingerprint_rejected_sentences(apps: Any, schema_editor: Any) -> None:
    Fingerprint = apps.get_model("memadmin", "Fingerprint")
    rejected = apps.get_model("memadmin", "Memory").objects.filter(status="rejected", path="")
    for owner, digest, text, at in rejected.order_by("-status_at").values_list(
        "owner__external_id", "digest", "text", "status_at"
    ):
        for sentence in fingerprints.of_memory(owner, digest, text)[1:]:
            Fingerprint.objects.get_or_create(digest=sentence, defaults={"reason": "rejected", "at": at})


def _value(apps: Any, row_id: object, kind: str) -> Any:
    for name in SOURCED if row_id else ():
        rows = apps.get_model("memadmin", name).objects.filter(pk=UUID(str(row_id)))
        if value := rows.values_list(COLUMNS[kind], flat=True).first():
            return value
    return None


class Migration(migrations.Migration):
    dependencies = [("memadmin", "0006_block_labels_and_revocations")]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (label_blocks, bare_addresses, record_revocations, fingerprint_rejected_sentences)
    ]
