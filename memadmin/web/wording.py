"""Puts the API's words into those of the staff screens."""

import re

from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from memadmin.core.errors import Problem

# Field names, as messages quote them.
_FIELDS = {
    "agent": _("the agent’s name"),
    "answer": _("the answer"),
    "append": _("the rule’s text"),
    "email": _("the e-mail address"),
    "evidence": _("the evidence"),
    "expires_at": _("the expiry date"),
    "kind": _("the kind"),
    "metadata": _("the metadata"),
    "name": _("the name"),
    "new": _("the new wording"),
    "note": _("the note"),
    "observed_at": _("the date of observation"),
    "old": _("the text to replace"),
    "owner": _("the customer’s id"),
    "path": _("the path"),
    "playbook": _("the playbook"),
    "q": _("the search"),
    "query": _("the search"),
    "reason": _("the reason"),
    "run": _("the run’s name"),
    "source.ref": _("the source’s reference"),
    "source.sender": _("the sender"),
    "source.type": _("the source’s type"),
    "source.url": _("the source’s address"),
    "subject": _("the subject"),
    "task": _("the task"),
    "text": _("the text"),
    "wording": _("the wording"),
}
_SOURCE_TYPES = {"agent_vouched": _("agent (vouched)")}
# What is quoted in other ways, or is part of a flag, a path or an id, is someone's own text or a command.
_TOKEN = re.compile(
    r"""“[^”]*”|`[^`]*`|"[^"]*"|(?<!\w)'(?P<field>[^']*)'(?!\w)"""
    r"|(?<![\w/.-])(?P<article>[Aa]n )?(?P<owner>[Oo]wner)(?=s?(?![\w/@-]))"
)


def staff_message(message: Problem | str) -> str:
    """A refusal that was written for the API, with "customer" for "owner" and no field names."""

    def reword(match: re.Match[str]) -> str:
        if match["owner"]:
            article = f"{match['article'][0]} " if match["article"] else ""
            return article + ("Customer" if match["owner"].istitle() else "customer")
        if label := _FIELDS.get(match["field"] or ""):
            before = match.string[: match.start()]
            if before.endswith((" a ", " later ")):
                return str(label).removeprefix("the ")
            return capfirst(str(label)) if not before or before.endswith(". ") else str(label)
        return match[0]

    return _TOKEN.sub(reword, message.detail if isinstance(message, Problem) else message)


def source_type_name(source_type: str) -> str:
    """Other types are plain words, or the host's own."""
    return str(_SOURCE_TYPES.get(source_type, source_type))
