import os
import time

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from sqlalchemy import create_engine
from work import COUNT, DUE, THREADS, note, store_timed, warm_up

engine = create_engine(os.environ["DATABASE_URL"].replace("postgres://", "postgresql+psycopg://"))
if engine.name == "sqlite":
    engine.connect().exec_driver_sql("PRAGMA journal_mode=WAL")
scheduler = BackgroundScheduler(
    jobstores={"default": SQLAlchemyJobStore(engine=engine)},
    executors={"default": ThreadPoolExecutor(THREADS)},
    job_defaults={"misfire_grace_time": None},
    timezone="UTC",
)
warm_up()
scheduler.start(paused=True)
daily = CronTrigger(hour=DUE.hour, minute=DUE.minute, second=DUE.second, timezone="UTC")
store_timed(lambda: [scheduler.add_job("work:work", daily, id=str(number)) for number in range(COUNT)])
scheduler.resume()
note("ready", time.time())
time.sleep(600)
