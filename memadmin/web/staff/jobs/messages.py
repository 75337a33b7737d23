"""What a revocation or an undo did, in the same words for a notice and for a job's page."""

from collections.abc import Mapping

from django.utils.translation import gettext, ngettext

from memadmin.review.sources.revoke import RevokeResult
from memadmin.web.components import STATUSES, number


def revoked_message(revoked: RevokeResult, waiting: int) -> str:
    """`waiting` is the number of the source's rule proposals."""
    counts, retracted = revoked.counts, revoked.counts["retracted"]
    sentences = [
        ngettext("Retracted %s memory.", "Retracted %s memories.", retracted) % number(retracted)
        if retracted
        else gettext("Nothing was retracted.")
        if revoked.remaining
        else gettext("Revoked. It had no memory to retract."),
        counts["brought_back"]
        and gettext("Brought back %s that it had displaced.") % number(counts["brought_back"]),
        counts["kept"]
        and gettext("Kept %s that someone else had also stated, under their name.") % number(counts["kept"]),
        counts["closed"] and gettext("Closed %s that repeated what came back.") % number(counts["closed"]),
        revoked.blocked and gettext("It is blocked, and Undo leaves it blocked."),
        waiting
        and ngettext(
            "%d rule proposal still waits for an admin.",
            "%d rule proposals still wait for an admin.",
            waiting,
        )
        % waiting,
        revoked.remaining
        and ngettext("%s remains.", "%s remain.", revoked.remaining) % number(revoked.remaining),
        revoked.is_partial and gettext("Revoke again to go on."),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def statuses_in_words(counts: Mapping[str, int]) -> str:
    """Such as "1 memory is active, 2 memories are claimed"."""
    return ", ".join(
        ngettext("%(n)s memory is %(status)s", "%(n)s memories are %(status)s", counts[status])
        % {"n": number(counts[status]), "status": look[0].lower()}
        for status, look in STATUSES.items()
        if counts.get(status)
    )


def undone_message(counts: Mapping[str, int], owners: int, refused: int, partly: int) -> str:
    """`partly` counts those of the refused customers for whom some of it is undone."""
    now = gettext("Now %s.") % statuses_in_words(counts) if counts else ""
    figures = {"undone": number(owners), "total": number(owners + refused), "partly": number(partly)}
    if not refused:
        head = gettext("Undone.")
    elif not owners and (refused == 1 or not partly):
        head = gettext("Undone in part.")
    elif not owners:
        head = gettext("Undone in part for %(partly)s of %(total)s customers.") % figures
    elif partly:
        head = gettext("Undone for %(undone)s of %(total)s customers, and in part for %(partly)s.") % figures
    else:
        head = gettext("Undone for %(undone)s of %(total)s customers.") % figures
    return f"{head} {now}".strip()
