"""What a server says once it is listening."""

from django.conf import settings

from memadmin.access.actors import system_actor
from memadmin.access.links import first_admin_link
from memadmin.management.addresses import Listener


def greeting(listener: Listener) -> str:
    lines = [f"memadmin is at {settings.PUBLIC_URL}/"]
    if settings.CONFIGURED_URL:
        lines.append(f"It listens on {listener.host}, port {listener.port}.")
    elif not listener.is_loopback:
        lines.append("It answers only to localhost until MEMADMIN_URL is set to its public address.")
    if link := first_admin_link(system_actor()):
        lines += ["", "There is no admin yet. This link creates one, and works once:", link]
    return "\n".join([*lines, ""])
