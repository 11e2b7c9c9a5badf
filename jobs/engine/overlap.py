"""Decides what becomes of a new slot when its job has a run open."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from channels_delivery.plumbing.bulk import among, query
from jobs.engine.run_rows import ADMITTED_SQL, cancel_runs, drop_unstarted, passed_over
from jobs.models import Job, Status


class OpenRuns(NamedTuple):
    """Run ids by job id."""

    admitted: dict[str, int]
    waiting: dict[str, int]
    retries: dict[str, int]


def open_runs(job_ids: Collection[str]) -> OpenRuns:
    """The caller holds the jobs' locks, so no run is added or finished meanwhile."""
    (theirs, ids), found = among("job_id", job_ids), OpenRuns({}, {}, {})
    # Queued first: a run that is admitted between the two reads is then seen twice, not missed.
    queued = query(f"SELECT job_id, id, attempt FROM jobs_run WHERE status = 'queued' AND {theirs}", [ids])
    found.admitted.update(query(f"SELECT job_id, id FROM jobs_run WHERE {ADMITTED_SQL} AND {theirs}", [ids]))
    for job_id, run_id, attempt in queued:
        if found.admitted.get(job_id) != run_id:
            (found.retries if attempt > 1 else found.waiting)[job_id] = run_id
    return found


def apply_overlap(slots: Sequence[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """Take pairs of policy and new run, make room where the policy says so, and give the rows to insert."""
    if not slots:
        return []
    admitted, waiting, retries = open_runs([run["job_id"] for _, run in slots])
    rows, superseded, replaced = [], [], []
    for policy, run in slots:
        job_id = run["job_id"]
        if policy == Job.Overlap.REPLACE:
            replaced += [runs[job_id] for runs in (admitted, waiting) if job_id in runs]
        elif job_id in waiting or (job_id in admitted and policy == Job.Overlap.SKIP):
            rows.append(passed_over(run, Status.SKIPPED, "overlap"))
            continue
        if job_id in retries:
            superseded.append(retries[job_id])
        rows.append(run)
    drop_unstarted(superseded, Status.SKIPPED, "superseded")
    cancel_runs(replaced, "replaced")
    return rows
