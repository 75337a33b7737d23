"""The real settings, pointed at a throwaway data folder."""

import atexit
import os
import shutil
import tempfile

_data_dir = tempfile.mkdtemp(prefix="memadmin-test-")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("MEMADMIN_")]:
    del os.environ[_name]
os.environ["MEMADMIN_DATA_DIR"] = _data_dir
os.environ["MEMADMIN_SECRET_KEY"] = "test-secret-" + "0123456789" * 5
os.environ["MEMADMIN_FINGERPRINT_KEY"] = "test-fingerprint-" + "0123456789" * 5
# Playwright runs an event loop in the test's thread.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from memadmin.settings import *  # noqa: E402, F403
from memadmin.settings import DATABASES  # noqa: E402

if "sqlite" in str(DATABASES["default"]["ENGINE"]):
    # A file, not memory: threads and the live server need real connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data_dir}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Files are looked up on request; listing them all would slow down every test client.
WHITENOISE_AUTOREFRESH = True
# Single sign-on is set up by the tests that need it.
INSTALLED_APPS = [*INSTALLED_APPS, "allauth.socialaccount.providers.openid_connect"]  # noqa: F405
