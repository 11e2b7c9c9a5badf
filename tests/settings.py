"""Settings for tests that run Django in the test's own process."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("CRONSITE_", "OPENAI_", "ANTHROPIC_")) or name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[name]
os.environ["CRONSITE_HOME"] = _home = tempfile.mkdtemp(prefix="cronsite-test-")
os.environ["CRONSITE_TIMEZONE"] = "UTC"
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

from cronsite.settings import *  # noqa: E402, F403
from cronsite.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, so that the worker's threads share it.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
