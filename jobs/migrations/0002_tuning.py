"""Storage choices that Django's models cannot express."""

from typing import Any

from django.db import migrations

ALARM_TASK = "jobs.tasks.dispatch"


def tune(apps: Any, editor: Any) -> None:
    # Beat reloads the periodic tasks that are not jobs' alarms, and must not read past those to find them.
    editor.execute(
        "CREATE INDEX periodic_task_of_others ON django_celery_beat_periodictask (id) "
        f"WHERE NOT (task = '{ALARM_TASK}')"
    )
    if editor.connection.vendor == "postgresql":
        # With room in its page, a job's counters are updated without touching any index.
        editor.execute("ALTER TABLE jobs_job SET (fillfactor = 45)")
        # Django adds this twin of the primary key for LIKE, and every slot would have to write it.
        editor.execute(f"DROP INDEX {editor._create_index_name('jobs_job', ['id'], suffix='_like')}")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("django_celery_beat", "0019_alter_periodictasks_options")]
    operations = [migrations.RunPython(tune)]
