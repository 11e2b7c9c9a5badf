from celery import shared_task

from channels_delivery.plumbing.loop import run_on_loop
from channels_delivery.sender import sender


@shared_task
def deliver() -> None:
    run_on_loop(sender.drain())
