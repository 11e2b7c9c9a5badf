"""The Celery app of both Celery peers, with no results, gossip or remote control."""

import os
import subprocess
import sys
import time
from typing import Any

from celery import Celery, signals
from work import MODEL_URL, THREADS, note, warm_up, work

app = Celery("bench", broker=os.environ["REDIS_URL"])
app.conf.update(
    task_ignore_result=True,
    worker_prefetch_multiplier=64,
    worker_enable_remote_control=False,
    beat_max_loop_interval=1,
    redbeat_lock_timeout=600,
    timezone="UTC",
)


@app.task(name="work")
def task() -> None:
    work()


@app.task(name="probe")
def probe(due: float) -> None:
    note("late", time.time() - due)


@signals.worker_init.connect
def before_work(**_: Any) -> None:
    warm_up()


@signals.beat_init.connect
def when_beat_starts(**_: Any) -> None:
    note("ready", time.time())


def start(module: str, scheduler: str) -> None:
    celery = [sys.executable, "-m", "celery", "-A", f"{module}:app"]
    pool = ["--pool", "threads", "--concurrency", str(THREADS)] if MODEL_URL else ["--concurrency", "2"]
    subprocess.Popen(
        [*celery, "worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    )
    subprocess.Popen([*celery, "beat", "--scheduler", scheduler])
