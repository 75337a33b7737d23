"""Plain-text e-mail to staff."""

import logging
from typing import Any

from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from memadmin.access.passwords import reset_link
from memadmin.core.actors import Actor

logger = logging.getLogger(__name__)


def send(to: str, template: str, context: dict[str, Any]) -> bool:
    """The template's first line is the subject. Says whether the mail server took it."""
    subject, _, body = render_to_string(template, context).strip().partition("\n")
    message = EmailMessage(
        subject, body.strip() + "\n", to=[to], headers={"Auto-Submitted": "auto-generated"}
    )
    try:
        message.send()
    except OSError as error:
        logger.error("An e-mail was not sent", extra={"fields": {"error": type(error).__name__}})
        return False
    return True


def send_reset_link(actor: Actor, email: str) -> None:
    if link := reset_link(actor, email):
        send(email, "email/password_reset.txt", {"link": f"{link}&reset=1"})
