"""Every field of every table, classified as personal or not. Erasure and export both work from this.

A new field or table must be added here: a test fails on one that is missing.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from django.apps import apps
from django.db.models import QuerySet

from memadmin.models import Owner
from memadmin.models.base import Filed

_SOURCE_TEXT = "source_ref source_sender source_address source_domain source_url"
_SOURCE_KIND = "source_type source_trusted source_named_type"


class OnErasure(Enum):
    ERASED = auto()
    KEPT = auto()


@dataclass(frozen=True)
class Table:
    """Each class of field is a list of names with spaces between."""

    name: str
    # Its key in an export and on a receipt.
    category: str = ""
    # Names and addresses by or about the owner. Exported.
    personal: str = ""
    # Personal free text, which may quote a memory. Exported.
    prose: str = ""
    # Computed from personal text, and so personal too. Not exported.
    derived: str = ""
    # Not personal once the text is gone: ids, times, enumerated words. Exported.
    plain: str = ""
    # Not personal, and no use to an owner: staff ids, credentials' hashes, figures. Not exported.
    internal: str = ""
    fate: OnErasure = OnErasure.ERASED
    # Nothing rests on these rows, so one that quotes an erased memory is deleted without asking.
    disposable: bool = False

    @property
    def model(self) -> Any:
        return apps.get_model("memadmin", self.name)

    @property
    def personal_fields(self) -> list[str]:
        return f"{self.personal} {self.prose} {self.derived}".split()

    @property
    def exported(self) -> list[str]:
        own = f"{self.plain} {self.personal} {self.prose}".split()
        return own + self._filing if own else []

    @property
    def _filing(self) -> list[str]:
        return ["filed_under"] if issubclass(self.model, Filed) else []

    @property
    def classified(self) -> list[str]:
        link = "owner" if self.fate is OnErasure.ERASED and self.model is not Owner else ""
        own = f"{link} {self.personal} {self.prose} {self.derived} {self.plain} {self.internal}".split()
        return own + self._filing

    def rows_of(self, owner: Owner) -> QuerySet[Any]:
        return self.model.objects.filter(**{"pk__in" if self.model is Owner else "owner__in": owner.pks})


OWNER = Table(
    "Owner",
    "owner",
    personal="external_id name email",
    derived="search_text linked_ids own_details",
    plain="id created_at paused_at",
    internal="""changed_at held_at active_count claimed_count superseded_count rejected_count retracted_count
        expired_count queued_count outdated_count page_count lines_total lines_loaded size_total size_loaded load
        accepted_count next_expiry_at merged_into merged_with linked_at generation recent_changes""",
)
# What an export has of each id that is merged with the owner.
MERGED_ID = (*OWNER.exported, "merged_with", "linked_at")

# Each row names its owner, and goes with them. Parents come first.
ABOUT_AN_OWNER = (
    Table(
        "Run",
        "runs",
        personal="name name_before_merge task",
        plain="""id agent started_at wrote_outside given_outside has_tool_output drafting wrote_erased
            has_feedback log_purged""",
    ),
    Table(
        "Memory",
        "memories",
        personal=f"subject path key task {_SOURCE_TEXT}",
        prose="text evidence metadata",
        derived="slot shared_slot digest index_line",
        plain=f"""id chain kind status supersedes replaces agent run observed_at last_observed_at written_at
            status_at confirmed_at confirmed_via person_backed expires_at fixed_expiry repeats pinned
            restricted recall_only queued asked_at risk mode outdated_by judge_reason judge_level
            accepted_by set_aside triaged audience internal {_SOURCE_KIND}""",
        internal="written_by confirmed_by line_bytes line_utf16",
    ),
    Table(
        "Passage",
        "search_entries",
        derived="terms vector",
        internal="id memory start end length terms_version vector_model",
    ),
    Table(
        "Transition",
        "transitions",
        plain="id memory from_status to_status at operation action actor_kind before cancelled",
        internal="actor_id",
    ),
    Table(
        "Repeat",
        "repeats",
        personal=f"subject {_SOURCE_TEXT}",
        prose="text evidence metadata",
        plain=f"id memory agent run at observed_at judge_reason judge_level {_SOURCE_KIND}",
    ),
    Table(
        "TriageRecord",
        "triage",
        plain="id memory agent rule shadow action barriers at withdrawn_at verdict judged_by_kind judged_at",
        internal="judged_by",
    ),
    Table(
        "Origin", "origins", personal="store foreign_id", derived="digest", plain="id memory changed_at ended"
    ),
    Table(
        "SpotCheck",
        "spot_checks",
        internal="id memory rule agent accepted_at drawn_at wrong answered_at answered_by operation",
    ),
    Table(
        "Recall",
        "recalls",
        plain="id agent run via at memory_ids given_count playbook_version_ids prompt_bytes index_lines",
    ),
    Table(
        "Feedback",
        "feedback",
        plain="""id run outcome reported flagged at agent run_started_at with_memory playbook_version_ids cause
            decided_at operation""",
        internal="decided_by reserved_by reserved_until",
    ),
    Table(
        "FeedbackComment",
        "feedback_comments",
        prose="text",
        plain="id run memory by_staff at",
        internal="author",
        disposable=True,
    ),
    Table("Suspect", "suspects", plain="id run memory named blamed_at operation"),
    Table("ReviewNote", "review_notes", prose="text", plain="id memory kind at operation", internal="author"),
    Table("Reservation", "reservations", internal="memory staff until handed_by by_rule"),
    Table("MemoryUse", "memory_uses", internal="memory searched"),
    Table(
        "SavedTask",
        "saved_tasks",
        prose="question must_contain must_not_contain",
        plain="id run saved_at",
        internal="saved_by",
        disposable=True,
    ),
    Table("RecallScore", "recall_scores", internal="memory runs last_at harm"),
    Table("Refusal", "refusals", personal=_SOURCE_TEXT, plain=f"id agent run code at {_SOURCE_KIND}"),
    Table("Playbook", "playbooks", personal="name", plain="id agent version"),
    Table(
        "PlaybookVersion",
        "playbook_versions",
        prose="text",
        plain="id playbook number created_at origin restores_number uses good_runs bad_runs last_used_at",
        internal="approved_by finding dismissed",
    ),
    Table(
        "Proposal",
        "proposals",
        personal=_SOURCE_TEXT,
        prose="old new description reason decision_note",
        plain=f"""id playbook run base_number status created_at decided_at resulting_number redacted repeats
            edited moves_to moved_number {_SOURCE_KIND}""",
        internal="written_by decided_by",
    ),
    Table(
        "TranscriptEvent",
        "transcript_events",
        prose="text",
        derived="terms",
        plain="id run position role at stored_at audience internal",
        internal="length terms_version",
        disposable=True,
    ),
    Table(
        "Conversation",
        "conversations",
        prose="metadata discarded",
        plain="""id run status detail messages new_messages expires_at written received_at due_at finished_at
            audience internal""",
        internal="key_id batches",
        disposable=True,
    ),
    Table("MessageLog", "message_logs", derived="turns system_digests", internal="run sent_at"),
    Table(
        "Finding",
        "findings",
        prose="detail edits",
        plain="id key kind status memory memory_ids risk found_at decided_at operation",
        internal="decided_by",
        disposable=True,
    ),
    Table("UpkeepState", "upkeep", internal="policy_number seen_change checked_with due_at dreamed_at"),
    Table("RequestNote", "request_notes", prose="text", plain="id request at", internal="author"),
    Table(
        "ApiKey",
        "keys",
        internal="id agent digest prefix scopes also_reaches default_source created_at last_used_at revoked_at",
    ),
    Table("PortalLink", "links", internal="id digest emailed expires_at"),
    Table("PortalSession", "sign_ins", internal="id digest expires_at"),
)


def _kept(model: str, fields: str) -> Table:
    return Table(model, internal=fields, fate=OnErasure.KEPT)


# These outlive an erasure: they hold ids, numbers, enumerated words and keyed hashes, or are not about owners.
KEPT = (
    _kept("AuditEvent", "id at action actor_kind actor_id owner_id target_type target_id operation detail"),
    _kept(
        "Erasure",
        """id kind scope stage owner requested_at requested_by_kind requested_by_id due_at stop_remembering
        hold_reason held_at held_by_id closed_at closed_by_kind closed_by_id completed_at counts
        mentions_left owners_left settled_by""",
    ),
    _kept("System", "id name kind days stores url secret_salt instructions folder owner_print removed_at"),
    # `sealed_ids` is encrypted, and is emptied on acknowledgement or after `systems.ids.KEPT_FOR`.
    _kept(
        "ErasureNotice",
        """id erasure system created_at due_at sealed_ids ids_incomplete delivered_at acknowledged_at
        acknowledged_by_id""",
    ),
    _kept("RuleReview", "id erasure playbook number line_digest"),
    _kept("Fingerprint", "digest reason at"),
    _kept("EarlyLoad", "id digest version at"),
    _kept("RecallNote", "id owner_id run_digest entry"),
    _kept("LedgerPlace", "id entries size key_check"),
    _kept("LedgerLine", "number line"),
    _kept("Agent", "id name created_at mode audience"),
    _kept("Staff", "id password last_login email name role is_active created_at session_epoch"),
    _kept("SignInLink", "id digest staff expires_at"),
    _kept("PersonalToken", "id staff name digest prefix created_at expires_at last_used_at revoked_at"),
    _kept("ReviewTarget", "id percent hours risky_only"),
    _kept("SignInRules", "id require_second_factor"),
    _kept("AuditSeal", "position event_id digest"),
    _kept("RateWindow", "name ends_at used"),
    _kept("CacheEntry", "cache_key value expires"),
    _kept("ScheduledJob", "name due_at holder succeeded_at failures"),
    _kept("WebhookDelivery", "id event_id notice attempts due_at last_status"),
    _kept("PolicyVersion", "number values created_at created_by"),
    _kept("QueueSettings", "id daily_capacity time_zone scored_until"),
    _kept(
        "UsageWeek", "id agent week recalls empty_recalls unknown_recalls contexts context_bytes counted_to"
    ),
    _kept("OwnerEdit", "id agent week kind"),
    _kept("Revocation", "id digest"),
    # `erasure.labels` empties a block's `name` and an import's `file_name`.
    _kept("BlockLabel", "digest kind name staff"),
    _kept(
        "Import",
        """id ref format trusted started_at started_by finished_at owner_count counts file_name owner_prints
        ending""",
    ),
    _kept(
        "Job",
        "id kind key status started_by started_at finished_at due_at holder attempts state stage done total upload",
    ),
    # Encrypted, and gone an hour after the job. An erasure finds them by `JobOwners`, and deletes them at once.
    _kept("JobPart", "id job name sealed"),
    _kept("JobOwners", "id job prints"),
    # Encrypted under a key that only the browser has, or a job's part. Gone within the hour, or with that job.
    _kept("UploadPart", "id upload number sealed expires_at"),
    # Encrypted under the caller's API key, which the server does not keep. An erasure empties `sealed`.
    _kept("KeptReply", "id request_digest owner_print status sealed expires_at"),
    _kept(
        "Dream",
        """id owner at provider model outcome input_tokens output_tokens filed discarded left_out older_id newer_id
        conversation_id""",
    ),
    _kept("PortalBranding", "id name colour support_url"),
)

# Other packages' tables. They serve staff accounts, which an owner never has.
STAFF_APPS = ("account", "auth", "contenttypes", "mfa", "sessions", "socialaccount")

TABLES = (OWNER, *ABOUT_AN_OWNER, *KEPT)


def exported_tables() -> list[Table]:
    return [table for table in ABOUT_AN_OWNER if table.exported]
