import os
import time
from datetime import datetime

from dbos import DBOS
from work import COUNT, DUE, THREADS, note, store_timed, warm_up, work

DBOS(
    config={
        "name": "bench",
        "system_database_url": os.environ["DATABASE_URL"].replace("postgres://", "postgresql://"),
        "max_executor_threads": THREADS,
        "scheduler_polling_interval_sec": 2,
        "log_level": "WARNING",
    }
)


@DBOS.workflow()
def task(slot: datetime, context: None) -> None:
    work()


warm_up()
DBOS.launch()
daily = f"{DUE.second} {DUE.minute} {DUE.hour} * * *"
schedules = [
    {"schedule_name": str(number), "workflow_fn": task, "schedule": daily} for number in range(COUNT)
]
store_timed(lambda: DBOS.apply_schedules(schedules))
note("ready", time.time())
time.sleep(600)
