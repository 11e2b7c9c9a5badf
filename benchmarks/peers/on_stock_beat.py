import os
import time
from datetime import timedelta
from urllib.parse import urlsplit

import django
from celery_app import app, start  # noqa: F401 - Celery looks for `app` here
from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from work import COUNT, DUE, store_timed

address = urlsplit(os.environ["DATABASE_URL"])
database = {
    "NAME": address.path[1:],
    "USER": address.username,
    "HOST": address.hostname,
    "PORT": address.port,
}
settings.configure(
    INSTALLED_APPS=["django_celery_beat"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None, **database}},
    USE_TZ=True,
    TIME_ZONE="UTC",
)
django.setup()


@transaction.atomic
def store() -> None:
    from django_celery_beat.models import IntervalSchedule, PeriodicTask

    daily = IntervalSchedule.objects.create(every=1, period="days")
    values = {"task": "work", "interval": daily, "last_run_at": DUE - timedelta(days=1)}
    tasks = [PeriodicTask(name=str(number), **values) for number in range(COUNT)]
    # Saving them one by one is what is timed. Past that, it would only make the set-up long.
    for task in tasks[:1000]:
        task.save()
    PeriodicTask.objects.bulk_create(tasks[1000:])


if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    store_timed(store)
    start("on_stock_beat", "django_celery_beat.schedulers:DatabaseScheduler")
    time.sleep(600)
