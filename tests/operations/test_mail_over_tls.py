"""From MEMADMIN_EMAIL_URL to a real mail server that asks for TLS and a password."""

import runpy
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memadmin.core.errors import Unavailable
from memadmin.operations.mail import send_staff_mail
from memadmin.privacy.portal.links import send_mail
from memadmin.settings import services
from tests.fixtures.listeners import Mailbox, free_port
from tests.fixtures.memories import remember

# aiosmtpd warns of its own use of `login_data`, and does not know that a socket is TLS from the start.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
SCHEMES = ["smtp+tls", "smtp+ssl"]
LOGIN = (b"desk@example.com", b"p@ss/w:rd")


def write_certificate(path, name, days):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.stem)])
    certificate = (
        x509.CertificateBuilder(
            subject, subject, key.public_key(), 1, now - timedelta(days=9), now + timedelta(days=days)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.write_bytes(
        certificate.public_bytes(pem) + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return path


@pytest.fixture
def mail_server(tmp_path, settings, monkeypatch):
    """Starts one, and configures memadmin for it. Its mailbox has `logins`: the passwords that reached it."""

    def start(scheme, *, name="localhost", days=1, trusted=True, tls=True, password="p%40ss%2Fw%3Ard"):
        inbox, context = Mailbox(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        inbox.logins = []
        own = write_certificate(tmp_path / "own.pem", name, days)
        context.load_cert_chain(own)
        trust = own if trusted else write_certificate(tmp_path / "other.pem", name, days)
        monkeypatch.setenv("SSL_CERT_FILE", str(trust))

        def authenticate(server, session, envelope, mechanism, login):
            inbox.logins.append(tuple(login))
            return AuthResult(success=tuple(login) == LOGIN, handled=False)

        options = (
            {"tls_context": context, "require_starttls": True}
            if scheme == "smtp+tls"
            else {"ssl_context": context}
        )
        server = Controller(
            inbox,
            hostname="127.0.0.1",
            port=free_port(),
            server_hostname="test",
            ready_timeout=60,
            authenticator=authenticate,
            auth_required=True,
            auth_require_tls=False,
            **(options if tls else {}),
        )
        server.start()
        running.callback(server.stop)
        monkeypatch.setenv(
            "MEMADMIN_EMAIL_URL", f"{scheme}://desk%40example.com:{password}@localhost:{server.port}"
        )
        for setting, value in runpy.run_path(services.__file__).items():
            if setting.startswith("EMAIL_"):
                setattr(settings, setting, value)
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        return inbox

    with ExitStack() as running:
        yield start


@pytest.fixture
def owner(host):
    owner = remember(host, "Prefers email").memory.owner
    owner.email = "ana@example.com"
    return owner


def mail_staff():
    return send_staff_mail("remy@example.com", "email/password_reset.txt", {"link": "https://x.example/r"})


def mail_owner(owner):
    send_mail(owner, "portal/link_mail.txt", url="https://x.example/me", hours=1)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_staff_and_owners_get_their_mail(mail_server, owner, scheme):
    inbox = mail_server(scheme)
    assert mail_staff()
    mail_owner(owner)
    assert [message["To"] for message in inbox] == ["remy@example.com", "ana@example.com"]
    assert inbox.logins == [LOGIN] * 2


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"trusted": False}, "SSLCertVerificationError"),
        ({"name": "mail.example.com"}, "SSLCertVerificationError"),
        ({"days": -1}, "SSLCertVerificationError"),
        ({"tls": False}, "SMTPNotSupportedError|SSLError"),
    ],
    ids=["unknown issuer", "another name", "expired", "no TLS"],
)
def test_a_server_that_cannot_prove_itself_gets_neither_mail_nor_password(
    mail_server, owner, scheme, fault, cause
):
    inbox = mail_server(scheme, **fault)
    assert not mail_staff()
    with pytest.raises(Unavailable, match=cause):
        mail_owner(owner)
    assert (inbox, inbox.logins) == ([], [])


def test_a_wrong_password_is_named_as_the_cause(mail_server, owner):
    inbox = mail_server("smtp+tls", password="wrong")
    with pytest.raises(Unavailable, match="SMTPAuthenticationError"):
        mail_owner(owner)
    assert inbox == []
