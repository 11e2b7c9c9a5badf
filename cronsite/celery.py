import os
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cronsite.settings")
# The migrate step runs Django's checks; a worker would load every view just to repeat them.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("cronsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""
