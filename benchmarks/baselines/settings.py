"""Our own settings, with Django's stock admin mounted beside the dashboard."""

from memadmin.settings import *  # noqa: F403
from memadmin.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "django.contrib.admin.apps.SimpleAdminConfig"]
MIGRATION_MODULES = {"admin": None}
ROOT_URLCONF = "benchmarks.baselines.stock_admin"
