"""One claimed run: what an action reads, and where it writes what came of it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from channels_delivery.plumbing.bulk import among, select_instances, select_rows
from jobs.engine.run_rows import move_runs
from jobs.models import Job, Run, Status, Trigger


class ActionError(Exception):
    """The action failed. `final` means that a retry cannot help."""

    def __init__(self, message: str, *, reason: str = "", final: bool = False) -> None:
        super().__init__(message)
        self.reason, self.final = reason, final


class OverBudgetError(ActionError):
    """`cap` names the cap and its period, and is the same for every job that the cap stops."""

    def __init__(self, message: str, cap: str) -> None:
        super().__init__(message, reason="budget", final=True)
        self.cap = cap


class Skip(Exception):
    """The action found that the slot should not run."""

    def __init__(self, reason: str, message: str = "") -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(slots=True, repr=False)
class Attempt:
    job: Job
    """As it was when the run was claimed."""
    run_id: int
    trigger: str
    trigger_key: str
    number: int
    scheduled_for: datetime
    started_at: datetime
    input: str
    owner: str

    # Actions fill these in as they go, so a timeout keeps what was done until then.
    output: str = ""
    exit_code: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    transcript: list[dict[str, str]] = field(default_factory=list)
    prompt: str = ""
    """Goes into the job's session with the output, if the run succeeds."""
    job_state: dict[str, Any] = field(default_factory=dict)
    """Job columns to write, if the run succeeds."""
    spent_cap: str = ""

    status: str = Status.RUNNING
    reason: str = ""
    error: str = ""
    final: bool = False

    def __repr__(self) -> str:
        return f"run {self.run_id} of job {self.job.id}"

    @property
    def is_rehearsal(self) -> bool:
        return self.trigger == Trigger.REHEARSAL

    @property
    def is_by_hand(self) -> bool:
        return self.trigger in (Trigger.MANUAL, Trigger.REHEARSAL)

    def end(self, status: str, reason: str = "", error: str = "", *, final: bool = False) -> None:
        self.status, self.reason, self.error, self.final = status, reason, error, final


_RUN_COLUMNS = (
    "job_id",
    "id",
    "trigger",
    "trigger_key",
    "attempt",
    "scheduled_for",
    "started_at",
    "input",
    "owner",
)
# What no run reads of its job. In a burst, loading it would cost as much as the rest.
_UNREAD = {
    "description",
    "tags",
    "next_run",
    "until",
    "created_at",
    "updated_at",
    "last_run",
    "last_success_at",
}
_JOB_COLUMNS = tuple(field.attname for field in Job._meta.concrete_fields if field.name not in _UNREAD)


def load_attempts(run_ids: Collection[int]) -> list[Attempt]:
    if not run_ids:
        return []
    runs = select_rows(Run, _RUN_COLUMNS, *among("id", run_ids))
    found = select_instances(Job, _JOB_COLUMNS, *among("id", [run.job_id for run in runs]))
    jobs = {job.id: job for job in found}
    return [Attempt(jobs[job_id], *values) for job_id, *values in runs]


@transaction.atomic
def claim(run_ids: Collection[int], owner: str) -> list[Attempt]:
    """The conditional update is what makes a repeated message harmless."""
    return load_attempts(
        move_runs(run_ids, Status.DISPATCHED, status="running", owner=owner, started_at=timezone.now())
    )
