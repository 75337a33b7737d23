"""The words for a run's outcome, its cause, and the reasons to suspect a memory."""

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from memadmin.models import Cause, Feedback, RunOutcome
from memadmin.review.feedback.ranking import Clue, Reason
from memadmin.web.components import badge, visible

_OUTCOMES: dict[str, tuple[object, str, str]] = {
    RunOutcome.GOOD: (_("Good run"), "good", "hand-thumb-up"),
    RunOutcome.BAD: (_("Bad run"), "bad", "hand-thumb-down"),
}
CAUSES: dict[str, object] = {
    Cause.MEMORY: _("A memory was the cause"),
    Cause.RULES: _("The rules were the cause"),
    Cause.OTHER: _("Memory was not the cause"),
}
_CLUES = {
    Clue.CULPRIT: _("Staff found it to be the cause"),
    Clue.NAMED: _("The feedback names it"),
    Clue.IN_COMMENT: _("The comment says {words}"),
    Clue.NEAR_COMMENT: _("It is close in meaning to the comment"),
    Clue.IN_ANSWER: _("The agent brought up {words}"),
    Clue.IN_QUESTION: _("The customer spoke of {words}"),
    Clue.WITHDRAWN: _("It has since been withdrawn"),
    Clue.DISPUTED: _("The customer disputes it"),
    Clue.REPLACED: _("It has since been replaced"),
    Clue.BLAMED_BEFORE: _("It caused another bad run"),
    Clue.OUTDATED: _("It was labelled as possibly outdated"),
    Clue.CLAIM: _("It was an unconfirmed claim"),
    Clue.ACCEPTED: _("A triage rule accepted it, and no person has"),
    Clue.OUTSIDE: _("It came from outside content"),
    Clue.FETCHED: _("The run looked it up"),
}


def outcome_badge(feedback: Feedback | None) -> SafeString:
    return badge(*_OUTCOMES[feedback.outcome]) if feedback else SafeString()


def cause_label(feedback: Feedback) -> object:
    return CAUSES[feedback.cause] if feedback.decided_at else ""


def reason_label(reason: Reason) -> SafeString:
    words = format_html_join(", ", "<q><bdi>{}</bdi></q>", ((visible(word),) for word in reason.words))
    return format_html(str(_CLUES[reason.clue]), words=words)
