"""Executes batches of runs on the loop. They start together and end independently."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from channels_delivery.plumbing.loop import (
    PASSING_DATABASE_ERRORS,
    in_database,
    in_database_patiently,
    stopping,
)
from channels_delivery.plumbing.sealing import SealError
from jobs.actions import perform
from jobs.engine.admission import admit
from jobs.engine.attempt import ActionError, Attempt, Skip, claim
from jobs.engine.lease import HeldLease, keeper
from jobs.engine.results import finish
from jobs.engine.run_rows import move_runs
from jobs.models import Status, Trigger
from jobs.schedule import format_duration

MOST_RESULTS_IN_A_TRANSACTION = 500

logger = logging.getLogger(__name__)


class Committer:
    """Results that are ready at the same moment share a transaction."""

    def __init__(self) -> None:
        self._open: list[Attempt] = []
        self._commit: asyncio.Task[None] | None = None
        self._one_at_a_time = asyncio.Lock()

    async def submit(self, attempt: Attempt) -> None:
        if not self._commit or not 0 < len(self._open) < MOST_RESULTS_IN_A_TRANSACTION:
            self._open = []
            self._commit = asyncio.create_task(self._write(self._open))
        self._open.append(attempt)
        await self._commit

    async def _write(self, attempts: list[Attempt]) -> None:
        async with self._one_at_a_time:
            if self._open is attempts:
                self._open = []
            await in_database_patiently(finish, attempts)
        try:
            await in_database(admit)
        except PASSING_DATABASE_ERRORS as error:
            logger.warning("Beat will admit the next runs: %s", error)


committer = Committer()


async def execute_batch(run_ids: Sequence[int]) -> None:
    lease = None if stopping.is_set() else await keeper.valid_lease()
    if lease is None:
        await in_database(_hand_back, run_ids)
        return
    lease.claims.update(run_ids)
    claimed: set[int] = set()
    try:
        attempts = await in_database(claim, run_ids, lease.id)
        claimed = {attempt.run_id for attempt in attempts}
    finally:
        _release(lease.claims, [run_id for run_id in run_ids if run_id not in claimed])
    await asyncio.gather(*(_see_through(attempt, lease) for attempt in attempts))


def _release(claims: Counter[int], run_ids: Sequence[int]) -> None:
    for run_id in run_ids:
        claims[run_id] -= 1
        if not claims[run_id]:
            del claims[run_id]


@transaction.atomic
def _hand_back(run_ids: Sequence[int]) -> None:
    move_runs(run_ids, Status.DISPATCHED, republish_at=timezone.now())


async def _see_through(attempt: Attempt, lease: HeldLease) -> None:
    try:
        await _act(attempt, lease)
        await committer.submit(attempt)
    finally:
        _release(lease.claims, [attempt.run_id])


async def _act(attempt: Attempt, lease: HeldLease) -> None:
    job, task = attempt.job, asyncio.current_task()
    assert task
    lease.acting[attempt.run_id] = attempt, task
    timeout = asyncio.timeout(job.time_limit)
    try:
        if not lease.is_valid:
            raise ActionError("The run did not start.")
        if job.deleted_at and attempt.trigger != Trigger.ALERT:
            raise Skip("deleted")
        if not job.enabled and not attempt.is_by_hand:
            raise Skip("disabled")
        async with timeout:
            await perform(attempt)
        attempt.end(Status.OK)
    except asyncio.CancelledError:
        # HeldLease.stop has said why.
        task.uncancel()
    except Skip as skip:
        attempt.end(Status.SKIPPED, skip.reason, str(skip))
    except Exception as error:
        if not lease.is_valid:
            attempt.end(Status.LOST, "lease_expired", "The worker's lease ran out before the run ended.")
        elif timeout.expired():
            attempt.end(Status.TIMEOUT, "timeout", f"Timed out after {format_duration(job.time_limit)}.")
        else:
            _fail(attempt, error)
    finally:
        lease.acting.pop(attempt.run_id, None)


def _fail(attempt: Attempt, error: Exception) -> None:
    if isinstance(error, ActionError):
        attempt.end(Status.ERROR, error.reason, str(error), final=error.final)
    elif isinstance(error, SealError):
        attempt.end(Status.ERROR, "secret_key", str(error), final=True)
    else:
        logger.error("%s broke", attempt, exc_info=error)
        attempt.end(
            Status.ERROR, "internal", f"The run broke with {type(error).__name__}; see the worker's log."
        )
