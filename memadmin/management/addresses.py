"""The address that a server listens on, and the one that its links carry."""

import contextlib
import errno
import ipaddress
import os
import socket
from argparse import ArgumentTypeError
from dataclasses import dataclass

from django.conf import settings
from django.core.management import CommandError

from memadmin.settings.data_folder import ADDRESS_FILE


@dataclass(frozen=True)
class Listener:
    host: str  # an IP address
    port: int

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    @property
    def local_host(self) -> str:
        """Where this machine reaches the server."""
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def local_url(self) -> str:
        host = self.local_host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port; give a number up to 65535")
    return int(text)


def free_listener(host: str, port: int) -> Listener:
    """Granian would silently share a port with another Granian, so the port is tried first. 0 picks one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.create_server(address[:2], family=family) as probe:
            return Listener(*probe.getsockname()[:2])
    except UnicodeError:
        raise CommandError(f"{host!r} is not a host name. Give --host an address of this machine.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from None
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise CommandError(
            f"Cannot listen on {host} port {port}: {cause}. Check --host and --port."
        ) from None


def publish(listener: Listener) -> None:
    """Without MEMADMIN_URL, links point at this server: here, and in commands run later."""
    if not settings.CONFIGURED_URL:
        settings.PUBLIC_URL = listener.local_url
        with contextlib.suppress(OSError):
            (settings.DATA_DIR / ADDRESS_FILE).write_text(listener.local_url + "\n")
