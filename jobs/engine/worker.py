"""Executes batches of runs on the loop. They start together and end independently."""

import asyncio
import logging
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
from jobs.engine.admission import Taker, admit, admit_in_place
from jobs.engine.attempt import ActionError, Attempt, Skip, claim, load_attempts
from jobs.engine.lease import HeldLease, claims, keeper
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
        self._one_at_a_time = asyncio.Lock()

    def add(self, attempt: Attempt) -> list[Attempt] | None:
        """If the attempt opens a new batch, that batch, which the caller is then to commit."""
        if 0 < len(self._open) < MOST_RESULTS_IN_A_TRANSACTION:
            self._open.append(attempt)
            return None
        self._open = [attempt]
        return self._open

    async def commit(self, batch: list[Attempt], lease: HeldLease) -> list[Attempt]:
        """Gives the runs that were taken on in their place."""
        # Runs that were started along with the first get their turn on the loop.
        await asyncio.sleep(0)
        async with self._one_at_a_time:
            if self._open is batch:
                self._open = []
            try:
                return await in_database_patiently(_finish_and_take, batch, lease)
            finally:
                claims.release(ended.run_id for ended in batch)


committer = Committer()


async def execute_batch(run_ids: Sequence[int]) -> None:
    """Lasts until these runs, and those that were taken on as they ended, have their results."""
    lease = None if stopping.is_set() else await keeper.valid_lease()
    if lease is None:
        await in_database(_hand_back, run_ids)
        return
    claims.hold(run_ids := list(dict.fromkeys(run_ids)))
    attempts: list[Attempt] = []
    try:
        attempts = await in_database(claim, run_ids, lease.id)
    finally:
        claims.release(set(run_ids) - {attempt.run_id for attempt in attempts})
    async with asyncio.TaskGroup() as group:
        for attempt in attempts:
            group.create_task(_see_through(attempt, lease, group))


@transaction.atomic
def _hand_back(run_ids: Sequence[int]) -> None:
    move_runs(run_ids, Status.DISPATCHED, republish_at=timezone.now())


async def _see_through(attempt: Attempt, lease: HeldLease, group: asyncio.TaskGroup) -> None:
    """Raises nothing, as that would make the group cancel the runs beside this one."""
    await _act(attempt, lease)
    if batch := committer.add(attempt):
        try:
            for following in await committer.commit(batch, lease):
                group.create_task(_see_through(following, lease, group))
        except Exception:
            logger.exception("Cannot go on after %s", attempt)


def _finish_and_take(batch: list[Attempt], lease: HeldLease) -> list[Attempt]:
    """Safe to repeat. Runs that a failed try may have taken are let go, and so end as lost if it did."""
    taken: list[int] = []

    def hold(run_ids: list[int]) -> None:
        claims.hold(run_ids)
        taken.extend(run_ids)

    if lease.is_valid and not stopping.is_set():
        try:
            with transaction.atomic():
                finish(batch)
                admit_in_place(Taker(lease.id, len(claims) - len(batch), hold))
                return load_attempts(taken)
        except Exception as error:
            claims.release(taken)
            if isinstance(error, PASSING_DATABASE_ERRORS):
                raise
            logger.exception("Cannot take on the next runs")
    finish(batch)
    admit()
    return []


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
    except Skip as skip:
        attempt.end(Status.SKIPPED, skip.reason, str(skip))
    except (Exception, asyncio.CancelledError) as error:
        if attempt.status != Status.RUNNING:
            # HeldLease.stop has said why, whatever the action then raised on its way out.
            task.uncancel()
        elif not lease.is_valid:
            attempt.end(Status.LOST, "lease_expired", "The worker's lease ran out before the run ended.")
        elif timeout.expired():
            attempt.end(Status.TIMEOUT, "timeout", f"Timed out after {format_duration(job.time_limit)}.")
        else:
            _fail(attempt, error)
    finally:
        lease.acting.pop(attempt.run_id, None)


def _fail(attempt: Attempt, error: BaseException) -> None:
    if isinstance(error, ActionError):
        attempt.end(Status.ERROR, error.reason, str(error), final=error.final)
    elif isinstance(error, SealError):
        attempt.end(Status.ERROR, "secret_key", str(error), final=True)
    else:
        logger.error("%s broke", attempt, exc_info=error)
        attempt.end(
            Status.ERROR, "internal", f"The run broke with {type(error).__name__}; see the worker's log."
        )
