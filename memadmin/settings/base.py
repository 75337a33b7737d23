from pathlib import Path

import environ
from platformdirs import user_data_path

env = environ.Env()
ROOT = Path(__file__).resolve().parents[2]

DATA_DIR = Path(env.str("MEMADMIN_DATA_DIR", default="") or user_data_path("memadmin"))
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
LEDGER_DIR = Path(env.str("MEMADMIN_LEDGER_DIR", default="") or DATA_DIR / "ledger")
SECRET_KEY = env.str("MEMADMIN_SECRET_KEY")
FINGERPRINT_KEY = env.str("MEMADMIN_FINGERPRINT_KEY")
PUBLIC_URL = env.str("MEMADMIN_URL", default="http://127.0.0.1:8000").rstrip("/")
RATE_LIMIT = env.int("MEMADMIN_RATE_LIMIT", default=6000)

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
ROOT_URLCONF = "memadmin.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "memadmin.Staff"
LOGIN_URL = "/accounts/login/"
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "memadmin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "heroicons",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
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
STATICFILES_DIRS = [ROOT / "static"]
WHITENOISE_USE_FINDERS = True

if env.str("DATABASE_URL", default=""):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "memadmin.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 15,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            },
        }
    }
