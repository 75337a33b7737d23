import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import memadmin.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Staff",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(blank=True, max_length=255)),
                (
                    "role",
                    models.CharField(
                        choices=[("admin", "admin"), ("reviewer", "reviewer"), ("auditor", "auditor")],
                        max_length=16,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("session_epoch", models.PositiveIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, unique=True)),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditSeal",
            fields=[
                ("position", models.BigIntegerField(primary_key=True, serialize=False)),
                ("event_id", models.BigIntegerField(unique=True)),
                ("digest", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="CacheEntry",
            fields=[
                ("cache_key", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("value", models.TextField()),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Dream",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("at", models.DateTimeField(db_index=True)),
                ("provider", models.CharField(max_length=16)),
                ("model", models.CharField(max_length=255)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("running", "running"),
                            ("answered", "answered"),
                            ("malformed", "malformed"),
                            ("failed", "failed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("filed", models.IntegerField(default=0)),
                ("discarded", models.JSONField(blank=True, default=dict)),
                ("left_out", models.IntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[("owner", "owner"), ("memory", "memory"), ("rule_line", "rule_line")],
                        max_length=16,
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("requested", "requested"),
                            ("held", "held"),
                            ("clearing", "clearing"),
                            ("completed", "completed"),
                            ("withdrawn", "withdrawn"),
                        ],
                        max_length=16,
                    ),
                ),
                ("requested_at", models.DateTimeField()),
                (
                    "requested_by_kind",
                    models.CharField(
                        choices=[
                            ("staff", "staff"),
                            ("agent", "agent"),
                            ("owner", "owner"),
                            ("system", "system"),
                        ],
                        max_length=8,
                    ),
                ),
                ("requested_by_id", models.CharField(blank=True, max_length=36)),
                ("due_at", models.DateTimeField()),
                ("stop_remembering", models.BooleanField(default=False)),
                (
                    "hold_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("identity", "identity"),
                            ("legal_duty", "legal_duty"),
                            ("legal_claim", "legal_claim"),
                            ("other", "other"),
                        ],
                        max_length=16,
                    ),
                ),
                ("held_at", models.DateTimeField(blank=True, null=True)),
                ("held_by_id", models.CharField(blank=True, max_length=36)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "closed_by_kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("staff", "staff"),
                            ("agent", "agent"),
                            ("owner", "owner"),
                            ("system", "system"),
                        ],
                        max_length=8,
                    ),
                ),
                ("closed_by_id", models.CharField(blank=True, max_length=36)),
                ("completed_at", models.DateTimeField(blank=True, null=True)),
                ("counts", models.JSONField(blank=True, default=dict)),
                ("mentions_left", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("reason", models.CharField(max_length=16)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="LedgerLine",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("line", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="LedgerPlace",
            fields=[
                ("id", models.SmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("entries", models.BigIntegerField(default=0)),
                ("size", models.BigIntegerField(default=0)),
                ("key_check", models.CharField(max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("source_type", models.CharField(max_length=32)),
                ("source_ref", models.TextField(blank=True)),
                ("source_sender", models.TextField(blank=True)),
                ("source_address", models.TextField(blank=True)),
                ("source_domain", models.TextField(blank=True)),
                ("source_url", models.TextField(blank=True)),
                ("source_trusted", models.BooleanField(default=False)),
                ("source_named_type", models.CharField(blank=True, max_length=32)),
                ("chain", models.UUIDField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("semantic", "semantic"),
                            ("episodic", "episodic"),
                            ("working", "working"),
                            ("procedural", "procedural"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "active"),
                            ("claimed", "claimed"),
                            ("superseded", "superseded"),
                            ("rejected", "rejected"),
                            ("retracted", "retracted"),
                            ("expired", "expired"),
                        ],
                        max_length=16,
                    ),
                ),
                ("subject", models.CharField(blank=True, max_length=255)),
                ("path", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                ("evidence", models.TextField(blank=True)),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("task", models.CharField(blank=True, max_length=255)),
                ("slot", models.CharField(blank=True, max_length=32)),
                ("digest", models.CharField(max_length=32)),
                ("observed_at", models.DateTimeField()),
                ("last_observed_at", models.DateTimeField()),
                ("written_at", models.DateTimeField()),
                ("status_at", models.DateTimeField()),
                ("confirmed_at", models.DateTimeField(blank=True, null=True)),
                ("confirmed_via", models.CharField(blank=True, max_length=32)),
                ("person_backed", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("fixed_expiry", models.DateTimeField(blank=True, null=True)),
                ("repeats", models.IntegerField(default=0)),
                ("pinned", models.BooleanField(default=False)),
                ("restricted", models.BooleanField(default=False)),
                ("queued", models.BooleanField(default=False)),
                ("asked_at", models.DateTimeField(blank=True, null=True)),
                ("risk", models.SmallIntegerField(default=0)),
                ("index_line", models.TextField(blank=True)),
                ("line_bytes", models.IntegerField(default=0)),
                ("line_utf16", models.IntegerField(default=0)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="memadmin.agent",
                    ),
                ),
                (
                    "confirmed_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memadmin.memory",
                    ),
                ),
                (
                    "supersedes",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memadmin.memory",
                    ),
                ),
                (
                    "written_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Owner",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("external_id", models.CharField(max_length=255, unique=True)),
                ("name", models.CharField(blank=True, max_length=255)),
                ("email", models.CharField(blank=True, max_length=320)),
                ("created_at", models.DateTimeField()),
                ("changed_at", models.DateTimeField()),
                ("paused_at", models.DateTimeField(blank=True, null=True)),
                ("held_at", models.DateTimeField(blank=True, null=True)),
                ("active_count", models.IntegerField(default=0)),
                ("claimed_count", models.IntegerField(default=0)),
                ("superseded_count", models.IntegerField(default=0)),
                ("rejected_count", models.IntegerField(default=0)),
                ("retracted_count", models.IntegerField(default=0)),
                ("expired_count", models.IntegerField(default=0)),
                ("queued_count", models.IntegerField(default=0)),
                ("page_count", models.IntegerField(default=0)),
                ("lines_total", models.IntegerField(default=0)),
                ("lines_loaded", models.IntegerField(default=0)),
                ("size_total", models.BigIntegerField(default=0)),
                ("size_loaded", models.BigIntegerField(default=0)),
                ("load", models.FloatField(default=0)),
                ("next_expiry_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.IntegerField()),
                ("end", models.IntegerField()),
                ("terms", models.TextField()),
                ("length", models.IntegerField()),
                ("vector", models.BinaryField(null=True)),
                ("vector_model", models.CharField(blank=True, max_length=16)),
            ],
        ),
        migrations.CreateModel(
            name="Playbook",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("version", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="PlaybookVersion",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.IntegerField()),
                ("text", models.TextField(blank=True)),
                ("created_at", models.DateTimeField()),
                (
                    "origin",
                    models.CharField(
                        choices=[("proposal", "proposal"), ("import", "import"), ("rollback", "rollback")],
                        default="proposal",
                        max_length=16,
                    ),
                ),
                ("restores_number", models.IntegerField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="PolicyVersion",
            fields=[
                ("number", models.IntegerField(primary_key=True, serialize=False)),
                ("values", models.JSONField()),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="PortalBranding",
            fields=[
                ("id", models.SmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("name", models.CharField(blank=True, max_length=80)),
                ("colour", models.CharField(blank=True, max_length=7)),
                ("support_url", models.CharField(blank=True, max_length=500)),
            ],
        ),
        migrations.CreateModel(
            name="PortalLink",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("emailed", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PortalSession",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("source_type", models.CharField(max_length=32)),
                ("source_ref", models.TextField(blank=True)),
                ("source_sender", models.TextField(blank=True)),
                ("source_address", models.TextField(blank=True)),
                ("source_domain", models.TextField(blank=True)),
                ("source_url", models.TextField(blank=True)),
                ("source_trusted", models.BooleanField(default=False)),
                ("source_named_type", models.CharField(blank=True, max_length=32)),
                ("base_number", models.IntegerField()),
                ("old", models.TextField(blank=True)),
                ("new", models.TextField(blank=True)),
                ("reason", models.TextField(blank=True)),
                ("redacted", models.JSONField(blank=True, default=list)),
                ("repeats", models.IntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "pending"),
                            ("approved", "approved"),
                            ("rejected", "rejected"),
                            ("stale", "stale"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decision_note", models.TextField(blank=True)),
                ("resulting_number", models.IntegerField(blank=True, null=True)),
                ("edited", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("ends_at", models.DateTimeField()),
                ("used", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Recall",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("via", models.CharField(max_length=8)),
                ("at", models.DateTimeField()),
                ("memory_ids", models.TextField(blank=True)),
                ("playbook_version_ids", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Refusal",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("source_type", models.CharField(max_length=32)),
                ("source_ref", models.TextField(blank=True)),
                ("source_sender", models.TextField(blank=True)),
                ("source_address", models.TextField(blank=True)),
                ("source_domain", models.TextField(blank=True)),
                ("source_url", models.TextField(blank=True)),
                ("source_trusted", models.BooleanField(default=False)),
                ("source_named_type", models.CharField(blank=True, max_length=32)),
                ("code", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Repeat",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("source_type", models.CharField(max_length=32)),
                ("source_ref", models.TextField(blank=True)),
                ("source_sender", models.TextField(blank=True)),
                ("source_address", models.TextField(blank=True)),
                ("source_domain", models.TextField(blank=True)),
                ("source_url", models.TextField(blank=True)),
                ("source_trusted", models.BooleanField(default=False)),
                ("source_named_type", models.CharField(blank=True, max_length=32)),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RequestNote",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("request", models.UUIDField()),
                ("text", models.TextField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ReviewNote",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("note", "note"), ("rejection", "rejection"), ("dispute", "dispute")],
                        max_length=16,
                    ),
                ),
                ("text", models.TextField()),
                ("at", models.DateTimeField()),
                ("operation", models.UUIDField(blank=True, db_index=True, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RuleReview",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.IntegerField()),
                ("line_digest", models.CharField(max_length=32)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("task", models.CharField(blank=True, max_length=255)),
                ("started_at", models.DateTimeField()),
                ("wrote_outside", models.BooleanField(default=False)),
                ("drafting", models.BooleanField(default=False)),
                ("wrote_erased", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="ScheduledJob",
            fields=[
                ("name", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField()),
                ("holder", models.CharField(blank=True, max_length=32)),
                ("succeeded_at", models.DateTimeField(blank=True, null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="SignInRules",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("require_second_factor", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="TranscriptEvent",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("position", models.IntegerField()),
                ("role", models.CharField(max_length=32)),
                ("text", models.TextField(blank=True)),
                ("terms", models.TextField(blank=True)),
                ("length", models.IntegerField()),
                ("at", models.DateTimeField()),
                ("stored_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Transition",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("from_status", models.CharField(blank=True, max_length=16)),
                ("to_status", models.CharField(max_length=16)),
                ("at", models.DateTimeField()),
                ("operation", models.UUIDField(db_index=True)),
                ("action", models.CharField(max_length=40)),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("staff", "staff"),
                            ("agent", "agent"),
                            ("owner", "owner"),
                            ("system", "system"),
                        ],
                        max_length=8,
                    ),
                ),
                ("actor_id", models.CharField(blank=True, max_length=36)),
                ("before", models.JSONField(blank=True, default=dict)),
                ("cancelled", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("upload", models.UUIDField(db_index=True)),
                ("number", models.IntegerField()),
                ("sealed", models.BinaryField()),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="WebhookDelivery",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("event_id", models.BigIntegerField()),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("last_status", models.PositiveSmallIntegerField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("prefix", models.CharField(max_length=16)),
                ("scopes", models.JSONField()),
                ("created_at", models.DateTimeField()),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="keys", to="memadmin.agent"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=40)),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("staff", "staff"),
                            ("agent", "agent"),
                            ("owner", "owner"),
                            ("system", "system"),
                        ],
                        max_length=8,
                    ),
                ),
                ("actor_id", models.CharField(blank=True, max_length=36)),
                ("owner_id", models.UUIDField(blank=True, null=True)),
                ("target_type", models.CharField(blank=True, max_length=32)),
                ("target_id", models.CharField(blank=True, max_length=36)),
                ("operation", models.UUIDField(blank=True, null=True)),
                ("detail", models.JSONField(blank=True, default=dict)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["action", "at"], name="audit_action"),
                    models.Index(fields=["owner_id", "id"], name="audit_owner"),
                    models.Index(fields=["actor_id", "at"], name="audit_actor"),
                    models.Index(fields=["at", "id"], name="audit_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("ref", models.CharField(max_length=32)),
                ("format", models.CharField(max_length=16)),
                ("trusted", models.BooleanField()),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("owner_count", models.IntegerField(default=0)),
                ("counts", models.JSONField(blank=True, default=dict)),
                (
                    "started_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KeptReply",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("request_digest", models.CharField(max_length=32)),
                ("owner_print", models.CharField(blank=True, max_length=32)),
                ("status", models.SmallIntegerField(default=0)),
                ("sealed", models.BinaryField(null=True)),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["owner_print"], name="reply_owner"),
                    models.Index(fields=["expires_at"], name="reply_expiry"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="reservation",
                        serialize=False,
                        to="memadmin.memory",
                    ),
                ),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=memadmin.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("secret", "secret"),
                            ("over_budget", "over_budget"),
                            ("conflict", "conflict"),
                            ("reads_like_rule", "reads_like_rule"),
                            ("dangling_link", "dangling_link"),
                            ("orphan_page", "orphan_page"),
                            ("duplicate", "duplicate"),
                            ("oversized_page", "oversized_page"),
                            ("over_logging", "over_logging"),
                            ("cold", "cold"),
                            ("dream_correct", "dream_correct"),
                            ("dream_merge", "dream_merge"),
                            ("dream_link", "dream_link"),
                            ("dream_split", "dream_split"),
                            ("dream_trim", "dream_trim"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("stale", "stale"),
                            ("applied", "applied"),
                            ("dismissed", "dismissed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("memory_ids", models.TextField(blank=True)),
                ("detail", models.JSONField(blank=True, default=dict)),
                ("edits", models.JSONField(blank=True, default=list)),
                ("risk", models.SmallIntegerField(default=0)),
                ("found_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("operation", models.UUIDField(blank=True, null=True)),
                (
                    "decided_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="memadmin.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UpkeepState",
            fields=[
                (
                    "owner",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="upkeep",
                        serialize=False,
                        to="memadmin.owner",
                    ),
                ),
                ("policy_number", models.IntegerField(default=0)),
                ("seen_change", models.DateTimeField(blank=True, null=True)),
                ("checked_with", models.CharField(blank=True, max_length=16)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("dreamed_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.AddIndex(
            model_name="owner",
            index=models.Index(fields=["changed_at", "id"], name="owner_changed"),
        ),
        migrations.AddIndex(
            model_name="owner",
            index=models.Index(fields=["load", "id"], name="owner_load"),
        ),
        migrations.AddIndex(
            model_name="owner",
            index=models.Index(fields=["queued_count", "id"], name="owner_queued"),
        ),
        migrations.AddIndex(
            model_name="owner",
            index=models.Index(
                condition=models.Q(("email", ""), _negated=True), fields=["email"], name="owner_email"
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memories",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="findings",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="erasure",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="erasures",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="dream",
            name="owner",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="dreams",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="apikey",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="keys",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="passages", to="memadmin.memory"
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="playbook",
            name="agent",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="playbooks", to="memadmin.agent"
            ),
        ),
        migrations.AddField(
            model_name="playbook",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="playbooks",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="approved_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="playbookversion",
            name="playbook",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="memadmin.playbook"
            ),
        ),
        migrations.AddField(
            model_name="policyversion",
            name="created_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="portallink",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="portalsession",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="decided_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="proposals",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="playbook",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="proposals", to="memadmin.playbook"
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="written_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="memadmin.agent",
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="recalls",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="refusal",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="memadmin.agent",
            ),
        ),
        migrations.AddField(
            model_name="refusal",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="refusals", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="repeat",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="memadmin.agent",
            ),
        ),
        migrations.AddField(
            model_name="repeat",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="repeated_by", to="memadmin.memory"
            ),
        ),
        migrations.AddField(
            model_name="repeat",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="requestnote",
            name="author",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="requestnote",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="reviewnote",
            name="author",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="reviewnote",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="notes", to="memadmin.memory"
            ),
        ),
        migrations.AddField(
            model_name="reviewnote",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="rulereview",
            name="erasure",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rule_reviews",
                to="memadmin.erasure",
            ),
        ),
        migrations.AddField(
            model_name="rulereview",
            name="playbook",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.playbook"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="agent",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="memadmin.agent",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="repeat",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memadmin.run",
            ),
        ),
        migrations.AddField(
            model_name="refusal",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="refusals",
                to="memadmin.run",
            ),
        ),
        migrations.AddField(
            model_name="recall",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="recalls",
                to="memadmin.run",
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="proposals",
                to="memadmin.run",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="run",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="memories",
                to="memadmin.run",
            ),
        ),
        migrations.AddField(
            model_name="signinlink",
            name="staff",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sign_in_links",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="transcriptevent",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="transcript_events",
                to="memadmin.owner",
            ),
        ),
        migrations.AddField(
            model_name="transcriptevent",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="events",
                to="memadmin.run",
            ),
        ),
        migrations.AddField(
            model_name="transition",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="transitions", to="memadmin.memory"
            ),
        ),
        migrations.AddField(
            model_name="transition",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="transitions",
                to="memadmin.owner",
            ),
        ),
        migrations.AddIndex(
            model_name="webhookdelivery",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="webhook_due"
            ),
        ),
        migrations.AddIndex(
            model_name="import",
            index=models.Index(fields=["started_at", "id"], name="import_started"),
        ),
        migrations.AddField(
            model_name="reservation",
            name="handed_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="reservation",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memadmin.owner"
            ),
        ),
        migrations.AddField(
            model_name="reservation",
            name="staff",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["status", "kind", "id"], name="finding_list"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("decided_at__isnull", False)),
                fields=["status", "decided_at", "id"],
                name="finding_decided",
            ),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="finding_once"),
        ),
        migrations.AddIndex(
            model_name="erasure",
            index=models.Index(fields=["stage", "due_at"], name="erasure_due"),
        ),
        migrations.AddIndex(
            model_name="erasure",
            index=models.Index(fields=["closed_at", "id"], name="erasure_closed"),
        ),
        migrations.AddConstraint(
            model_name="erasure",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at", None)),
                fields=("owner",),
                name="one_open_request_for_an_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="playbook",
            constraint=models.UniqueConstraint(fields=("agent", "owner"), name="one_playbook_for_an_owner"),
        ),
        migrations.AddConstraint(
            model_name="playbook",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("agent",), name="one_shared_playbook"
            ),
        ),
        migrations.AddConstraint(
            model_name="playbookversion",
            constraint=models.UniqueConstraint(fields=("playbook", "number"), name="version_numbered_once"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["name"], name="run_name"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("owner", "name", "agent"), name="run_once"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("agent", None)), fields=("owner", "name"), name="agentless_run_once"
            ),
        ),
        migrations.AddIndex(
            model_name="refusal",
            index=models.Index(
                condition=models.Q(("source_ref", ""), _negated=True),
                fields=["source_ref"],
                name="refusal_ref",
            ),
        ),
        migrations.AddIndex(
            model_name="refusal",
            index=models.Index(
                condition=models.Q(("source_address", ""), _negated=True),
                fields=["source_address"],
                name="refusal_sender",
            ),
        ),
        migrations.AddIndex(
            model_name="refusal",
            index=models.Index(
                condition=models.Q(("source_domain", ""), _negated=True),
                fields=["source_domain"],
                name="refusal_domain",
            ),
        ),
        migrations.AddIndex(
            model_name="recall",
            index=models.Index(fields=["owner", "at"], name="recall_owner"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["status", "created_at", "id"], name="proposal_queue"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "written_at", "id"], name="memory_owner_written"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "status", "written_at", "id"], name="memory_owner_status"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "slot"], name="memory_slot"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["owner", "digest"], name="memory_digest"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("path", ""), _negated=True), fields=["owner", "path"], name="memory_path"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True)), fields=["expires_at"], name="queue_by_expiry"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True), ("restricted", True)),
                fields=["written_at", "id"],
                name="queue_disputed",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active")),
                fields=["owner", "pinned", "confirmed_at", "id"],
                name="memory_index_order",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["chain"], name="memory_chain"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(condition=models.Q(("run__isnull", False)), fields=["run"], name="memory_run"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True)), fields=["written_at", "id"], name="queue_by_age"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("queued", True)),
                fields=["-risk", "written_at", "id"],
                name="queue_by_risk",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("asked_at__isnull", False)),
                fields=["written_at", "id"],
                name="claims_asked",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("source_ref", ""), _negated=True),
                fields=["source_ref", "status"],
                name="memory_ref",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("source_address", ""), _negated=True),
                fields=["source_address", "status"],
                name="memory_sender",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("source_domain", ""), _negated=True),
                fields=["source_domain", "written_at", "id", "status", "owner"],
                name="memory_domain",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "active"), models.Q(("slot", ""), _negated=True)),
                fields=("owner", "slot"),
                name="one_active_for_a_subject_or_path",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "active")), fields=("chain",), name="one_active_in_a_chain"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "active"), _negated=True),
                    ("confirmed_at__isnull", False),
                    _connector="OR",
                ),
                name="active_was_confirmed",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind", "procedural"), _negated=True), name="rules_are_not_memories"
            ),
        ),
        migrations.AddIndex(
            model_name="transcriptevent",
            index=models.Index(fields=["owner", "stored_at"], name="event_owner"),
        ),
        migrations.AddIndex(
            model_name="transcriptevent",
            index=models.Index(fields=["stored_at"], name="event_stored"),
        ),
        migrations.AddConstraint(
            model_name="transcriptevent",
            constraint=models.UniqueConstraint(fields=("run", "position"), name="event_once"),
        ),
        migrations.AddIndex(
            model_name="transition",
            index=models.Index(fields=["owner", "at", "id"], name="transition_timeline"),
        ),
        migrations.AddIndex(
            model_name="transition",
            index=models.Index(
                condition=models.Q(("from_status", ""), ("to_status", "claimed")),
                fields=["at"],
                name="transition_arrived",
            ),
        ),
        migrations.AddIndex(
            model_name="transition",
            index=models.Index(
                condition=models.Q(("from_status", "claimed")), fields=["at"], name="transition_decided"
            ),
        ),
    ]
