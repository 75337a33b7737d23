"""The tables, their constraints and their QuerySets."""

from memadmin.models.agents import Agent, ApiKey, Run, TranscriptEvent
from memadmin.models.audit import AuditEvent, AuditSeal
from memadmin.models.conversations import Conversation, ConversationStatus, MessageLog
from memadmin.models.history import Recall, Repeat, Transition
from memadmin.models.memories import EXCERPT_CHARS, Memory, MemoryQuerySet, Passage, has_status
from memadmin.models.operations import (
    CacheEntry,
    Import,
    KeptReply,
    RateWindow,
    ScheduledJob,
    UploadPart,
    WebhookDelivery,
)
from memadmin.models.origins import Origin
from memadmin.models.owners import Owner, OwnerQuerySet
from memadmin.models.policy import PolicyVersion
from memadmin.models.privacy import (
    CARRIED_OUT,
    OPEN,
    Erasure,
    ErasureScope,
    HoldReason,
    LedgerLine,
    LedgerPlace,
    PortalBranding,
    PortalLink,
    PortalSession,
    RequestNote,
    RuleReview,
    Stage,
)
from memadmin.models.review import NoteKind, QueueSettings, RecallScore, Reservation, ReviewNote
from memadmin.models.rules import Playbook, PlaybookVersion, Proposal, ProposalStatus, VersionOrigin
from memadmin.models.sources import BlockLabel, Fingerprint, Refusal, Revocation
from memadmin.models.spot_checks import SpotCheck
from memadmin.models.staff import PersonalToken, ReviewTarget, SignInLink, SignInRules, Staff
from memadmin.models.triage import TriageRecord, TriageVerdict
from memadmin.models.upkeep import (
    DREAMT,
    Dream,
    DreamOutcome,
    Finding,
    FindingKind,
    FindingStatus,
    UpkeepState,
)

__all__ = [
    "CARRIED_OUT",
    "DREAMT",
    "EXCERPT_CHARS",
    "OPEN",
    "Agent",
    "ApiKey",
    "AuditEvent",
    "AuditSeal",
    "BlockLabel",
    "CacheEntry",
    "Conversation",
    "ConversationStatus",
    "Dream",
    "DreamOutcome",
    "Erasure",
    "ErasureScope",
    "Finding",
    "FindingKind",
    "FindingStatus",
    "Fingerprint",
    "HoldReason",
    "Import",
    "KeptReply",
    "LedgerLine",
    "LedgerPlace",
    "Memory",
    "MemoryQuerySet",
    "MessageLog",
    "NoteKind",
    "Origin",
    "Owner",
    "OwnerQuerySet",
    "Passage",
    "PersonalToken",
    "Playbook",
    "PlaybookVersion",
    "PolicyVersion",
    "PortalBranding",
    "PortalLink",
    "PortalSession",
    "Proposal",
    "ProposalStatus",
    "QueueSettings",
    "RateWindow",
    "Recall",
    "RecallScore",
    "Refusal",
    "Repeat",
    "RequestNote",
    "Reservation",
    "ReviewNote",
    "ReviewTarget",
    "Revocation",
    "RuleReview",
    "Run",
    "ScheduledJob",
    "SignInLink",
    "SignInRules",
    "SpotCheck",
    "Staff",
    "Stage",
    "TranscriptEvent",
    "Transition",
    "TriageRecord",
    "TriageVerdict",
    "UpkeepState",
    "UploadPart",
    "VersionOrigin",
    "WebhookDelivery",
    "has_status",
]
