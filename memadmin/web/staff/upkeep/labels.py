"""Puts findings into words."""

from collections.abc import Iterable

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from memadmin.core.enums import Status
from memadmin.core.judge import Reason
from memadmin.core.risk import Risk
from memadmin.models import Finding
from memadmin.models import FindingKind as Kind
from memadmin.store.plan import Effect, Plan
from memadmin.web.components import number

# A name, a tone and an icon.
KINDS: dict[str, tuple[object, str, str]] = {
    Kind.SECRET: (_("Secret"), "bad", "key"),
    Kind.OVER_BUDGET: (_("Over budget"), "warn", "chart-pie"),
    Kind.CONFLICT: (_("Conflict"), "warn", "arrows-right-left"),
    Kind.READS_LIKE_RULE: (_("Reads like a rule"), "warn", "scale"),
    Kind.DANGLING_LINK: (_("Dangling link"), "neutral", "link-slash"),
    Kind.ORPHAN_PAGE: (_("Orphan page"), "neutral", "document"),
    Kind.DUPLICATE: (_("Duplicate"), "neutral", "document-duplicate"),
    Kind.OVERSIZED_PAGE: (_("Oversized page"), "neutral", "arrows-pointing-out"),
    Kind.OVER_LOGGING: (_("Over-logging"), "neutral", "queue-list"),
    Kind.COLD: (_("Still true?"), "neutral", "clock"),
    Kind.DREAM_CORRECT: (_("Correction"), "info", "moon"),
    Kind.DREAM_MERGE: (_("Merge"), "info", "moon"),
    Kind.DREAM_LINK: (_("New link"), "info", "moon"),
    Kind.DREAM_SPLIT: (_("Split"), "info", "moon"),
    Kind.DREAM_TRIM: (_("Trim"), "info", "moon"),
}
DISCARDS = {
    "malformed": _("malformed"),
    "quote_not_found": _("quote not found"),
    "unsupported": _("not supported by its quotes"),
    "bad_target": _("does not fit the memory"),
    "rule": _("reads like a rule"),
    "refused": _("refused by the write policy"),
    "already_filed": _("already filed"),
    "overtaken": _("memories changed meanwhile"),
    "too_many": _("too many"),
}
OUTCOMES = {
    "running": (_("No answer yet"), "neutral", "clock"),
    "answered": (_("Answered"), "good", "check"),
    "malformed": (_("Malformed reply"), "warn", "exclamation-triangle"),
    "cut_off": (_("Reply cut off"), "warn", "exclamation-triangle"),
    "refused": (_("Model refused"), "warn", "exclamation-triangle"),
    "failed": (_("Failed"), "bad", "x-mark"),
}
SECRETS = {
    "credential": _("Credentials"),
    "card": _("Card numbers"),
    "iban": _("IBANs"),
    "national_id": _("National ids"),
    "email": _("E-mail addresses"),
    "phone": _("Phone numbers"),
}
_PLAIN = {
    Kind.CONFLICT: _("These look like different answers to one question. Agents are given both."),
    Kind.READS_LIKE_RULE: _(
        "This tells the agent what to do. As a fact it skips the approval that a rule needs."
    ),
    Kind.ORPHAN_PAGE: _("MEMORY.md does not link to this page, so an agent may never open it."),
    Kind.DUPLICATE: _("These say the same. One is enough."),
    Kind.DREAM_CORRECT: _("A model thinks that a later event contradicts this."),
    Kind.DREAM_MERGE: _("A model thinks that these say the same."),
    Kind.DREAM_LINK: _("A model thinks that one page should link to the other."),
    Kind.DREAM_SPLIT: _("A model thinks that this page should be several."),
    Kind.DREAM_TRIM: _("A model thinks that the index could be shorter."),
}
_WARNINGS = {
    "outside_event": _("Rests on text from outside"),
    "unquoted_detail": _("Has a number or address that its quotes lack"),
    "person_backed": _("A person stated or approved the old text"),
    "redacted": _("Redacted"),
}


def secret_names(kinds: Iterable[str]) -> str:
    return ", ".join(str(SECRETS.get(kind, kind)) for kind in kinds)


def explanation(finding: Finding) -> object:
    detail = finding.detail
    match finding.kind:
        case Kind.DANGLING_LINK:
            return gettext("Line %(line)d links to “%(target)s”, and there is no such page.") % detail
        case Kind.OVER_BUDGET:
            words = ngettext(
                "%(lost)s of the index’s %(total)s lines never loads.",
                "%(lost)s of the index’s %(total)s lines never load.",
                detail["lines_lost"],
            )
            lost = words % {"lost": number(detail["lines_lost"]), "total": number(detail["lines_total"])}
            if not finding.edits:
                return lost
            return (
                f"{lost} {gettext('The fix moves whole sections to pages of their own, and links to them.')}"
            )
        case Kind.OVERSIZED_PAGE:
            return gettext("This page has %s bytes, too many to read in one go. Split it.") % number(
                detail["bytes"]
            )
        case Kind.OVER_LOGGING if "run" in detail:
            return gettext("One run stored %s memories. Most conversations are worth a few.") % number(
                detail["count"]
            )
        case Kind.OVER_LOGGING:
            return gettext("One agent stored %(count)d memories on %(day)s, outside any run.") % detail
        case Kind.COLD if detail["why"] == "expiring":
            return gettext("This is about to expire.")
        case Kind.COLD:
            return gettext("No agent has been given this for 180 days.")
        case Kind.CONFLICT if "reason" in detail:
            return gettext("%s. Agents are given both.") % Reason(detail["reason"]).label
        case Kind.SECRET:
            kinds = secret_names(detail["kinds"])
            if detail["in_evidence"]:
                return gettext("Its evidence holds what would be redacted today: %s.") % kinds
            return gettext("This holds what would be redacted today: %s.") % kinds
    return _PLAIN[Kind(finding.kind)]


def summary_of(applied: Plan) -> str:
    retracted = sum(step.to_status == Status.RETRACTED for step in applied.steps)
    counts = {
        gettext("%d stored"): applied.count(Effect.CREATED),
        gettext("%d replaced"): applied.count(Effect.REPLACED),
        gettext("%d retracted"): retracted,
        gettext("%d closed"): applied.count(Effect.CLOSED) - retracted,
    }
    done = ", ".join(words % count for words, count in counts.items() if count)
    return gettext("Applied: %s.") % done if done else gettext("Confirmed as still true.")


def warnings(finding: Finding) -> list[object]:
    sensitive = [_("Payment, identity or access")] if finding.risk & Risk.SENSITIVE else []
    return [*sensitive, *(_WARNINGS[name] for name in finding.detail.get("warnings", ()))]
