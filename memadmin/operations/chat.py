"""Posts a summary of the waiting work to an incoming webhook of Slack, or of a tool that takes its format."""

import html
import json
from datetime import UTC, datetime, time, timedelta

from django.conf import settings
from django.utils.translation import gettext as _

from memadmin.access.site_url import absolute_url
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, Unavailable
from memadmin.models import AuditEvent
from memadmin.operations.digest import DigestItem, waiting_work
from memadmin.operations.posting import NoAnswer, is_success, post_json
from memadmin.review.overview.target import get_target, pace_against


def post_summary_if_due(actor: Actor) -> bool:
    """Once after each of the set hours, as soon as anything waits. A failure leaves it due."""
    actor.require_admin()
    sent = AuditEvent.objects.filter(action=Action.SUMMARY_SEND, at__gte=_last_set_hour(actor.now()))
    if not settings.SLACK_URL or sent.exists() or not (items := waiting_work(actor)):
        return False
    post_summary(actor, items)
    return True


def post_summary(actor: Actor, items: list[DigestItem]) -> None:
    actor.require_admin()
    if not settings.SLACK_URL:
        raise Invalid("Set MEMADMIN_SLACK_URL to the address of an incoming webhook first.")
    # The links need a sign-in, so a preview of them would show only the sign-in page.
    message = {
        "text": summary_text(items and [*items, *_pace(actor)]),
        "unfurl_links": False,
        "unfurl_media": False,
    }
    try:
        status = post_json(settings.SLACK_URL, json.dumps(message).encode())
        failure = "" if is_success(status) else f"HTTP {status}"
    except NoAnswer as error:
        failure = str(error)
    if failure:
        raise Unavailable(f"The chat tool did not take the summary ({failure}). Check MEMADMIN_SLACK_URL.")
    record(actor, Action.SUMMARY_SEND, items=len(items))


def _pace(actor: Actor) -> list[DigestItem]:
    if not (pace := pace_against(target := get_target(), actor.now())).total:
        return []
    words = _("%(percent)d%% of the week’s %(claims)s were decided within %(hours)d h")
    claims = _("high-risk claims") if target.risky_only else _("claims")
    summary = words % {"percent": pace.percent, "claims": claims, "hours": target.hours}
    return [DigestItem(summary, _("The target is %d%%.") % target.percent, absolute_url("/"), True)]


def summary_text(items: list[DigestItem]) -> str:
    heading = _("Waiting in memadmin") if items else _("Nothing waits in memadmin")
    lines = [f"• {_link(item.url, item.summary)}. {_escape(item.urgency)}".rstrip() for item in items]
    return "\n".join([_link(absolute_url("/"), heading), *lines])


def _link(url: str, label: str) -> str:
    return f"<{_escape(url).replace('|', '%7C')}|{_escape(label)}>"


def _escape(text: str) -> str:
    """Slack decodes &amp;, &lt; and &gt;, and no other entity."""
    return html.escape(text, quote=False)


def _last_set_hour(now: datetime) -> datetime:
    today = now.astimezone(UTC).date()
    days = (today, today - timedelta(days=1))
    moments = (datetime.combine(day, time(hour), UTC) for day in days for hour in settings.SLACK_HOURS)
    return max(moment for moment in moments if moment <= now)
