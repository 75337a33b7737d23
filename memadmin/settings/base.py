"""The installation's identity, and how Django is put together."""

from pathlib import Path

from memadmin import environment
from memadmin.core import limits
from memadmin.settings.data_folder import generated_secret, last_address

PACKAGE_DIR = Path(__file__).resolve().parents[1]
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

DATA_DIR = environment.data_dir()
LEDGER_DIR = environment.folder("MEMADMIN_LEDGER_DIR", DATA_DIR / "ledger")
SECRET_KEY = environment.text("MEMADMIN_SECRET_KEY") or generated_secret(DATA_DIR / "secret-key")
FINGERPRINT_KEY = environment.text("MEMADMIN_FINGERPRINT_KEY") or generated_secret(
    DATA_DIR / "fingerprint-key"
)
CONFIGURED_URL = environment.origin("MEMADMIN_URL")
PUBLIC_URL = CONFIGURED_URL or last_address(DATA_DIR)
RATE_LIMIT = environment.number("MEMADMIN_RATE_LIMIT", 6000)
# Only the `demo` command turns this on. It opens the sign-in page to anyone.
DEMO = False
DEMO_CAST: dict[str, str] = {}  # the ids of the sample staff, by role, and of the sample "owner"

DEBUG = False
ROOT_URLCONF = "memadmin.urls"
WSGI_APPLICATION = "memadmin.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.BODY_BYTES

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"

INSTALLED_APPS = [
    "memadmin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "heroicons",
    "ninja",
    "template_partials",
]
MIDDLEWARE = [
    "memadmin.web.middleware.security.forwarded_headers",
    "memadmin.web.middleware.request_log.request_log",
    "memadmin.web.middleware.security.private_headers",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "memadmin.web.middleware.gates.require_replayed_ledger",
    # Calls from programs leave here. What follows is for browsers.
    "memadmin.web.middleware.api_clients.skip_browser_middleware",
    "memadmin.web.middleware.security.refuse_large_bodies",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "memadmin.web.middleware.time_zone.viewer_time_zone",
    "memadmin.web.middleware.security.htmx_replies",
    "memadmin.web.middleware.gates.require_second_factor",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Files are served from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
