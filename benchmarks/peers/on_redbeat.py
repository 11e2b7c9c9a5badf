import os
import time
from datetime import UTC, datetime, timedelta

from celery.schedules import schedule
from celery_app import app, start
from redbeat import RedBeatSchedulerEntry
from work import COUNT, DUE, store_timed

DAY = timedelta(days=1)


def save(name: str, due: datetime, task: str = "work", *arguments: float) -> None:
    entry = RedBeatSchedulerEntry(name, task, schedule(DAY), arguments, app=app, last_run_at=due - DAY)
    entry.save()


def probe_on_request(requests: str) -> None:
    """Each line asks for a probe at a time, or for an edit of a schedule that is not due."""
    with open(requests) as lines:
        for number, line in enumerate(lines):
            if line.strip() == "edit":
                save(str(number % COUNT), DUE)
            else:
                save(f"probe{number}", datetime.fromtimestamp(float(line), UTC), "probe", float(line))


if __name__ == "__main__":
    store_timed(lambda: [save(str(number), DUE) for number in range(COUNT)])
    start("on_redbeat", "redbeat.RedBeatScheduler")
    if requests := os.environ.get("BENCH_REQUESTS"):
        probe_on_request(requests)
    time.sleep(600)
