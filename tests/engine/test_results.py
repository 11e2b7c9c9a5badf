"""Retries, leases and what a finishing run may change."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine import recovery
from jobs.engine.attempt import claim
from jobs.engine.results import finish
from jobs.models import Job, Lease, Run
from jobs.services.job_change import job_delete, job_update
from jobs.services.policy import OPERATOR

DAY = timedelta(days=1)


def claimed(engine, job, owner="gone"):
    engine.dispatch(job.next_run)
    [attempt] = claim([job.runs.get().id], owner)
    return attempt


def test_two_retries_are_three_spaced_attempts_and_one_alert(engine):
    job = engine.add(shell="exit 3", max_retries=2, retry_delay="5m", every="30d")
    next_run = job.next_run
    assert engine.run(job).exit_code == 3
    assert (job.last_status, engine.alerts()) == ("retrying", [])
    first, second = job.runs.order_by("id")
    assert (second.status, second.due_at) == ("queued", first.finished_at + timedelta(minutes=5))
    engine.work(timezone.now() + DAY)
    job.refresh_from_db()
    assert [(run.attempt, run.status) for run in job.runs.order_by("id")] == [(n, "error") for n in (1, 2, 3)]
    assert (job.last_status, job.run_count, job.error_count, job.next_run) == ("error", 3, 3, next_run)
    assert engine.alerts() == ["failing"]


def test_a_newer_slot_supersedes_a_retry_and_the_failure_still_alerts(engine):
    job = engine.add(shell="false", max_retries=5, retry_delay="1d")
    engine.fire(job)
    engine.fire(job)
    assert [status for status, _ in engine.history(job)] == ["error", "skipped", "error", "queued"]
    assert engine.alerts() == ["failing"]


def test_delete_on_success_keeps_a_failure_and_the_history(engine, tmp_path):
    job = engine.add(shell=f"cat {tmp_path}/ready", delete_on_success=True)
    engine.fire(job)
    assert not job.deleted_at
    (tmp_path / "ready").touch()
    engine.fire(job)
    assert job.deleted_at
    assert job.runs.count() == 2


def test_a_finishing_run_keeps_an_edit_made_meanwhile(engine):
    job = engine.add(at="in 1h", delete_on_success=True)
    attempt = claimed(engine, job)
    edited = job_update(OPERATOR, job.id, {"at": "in 2h", "name": "Later"}).job
    attempt.end("ok")
    finish([attempt])
    job.refresh_from_db()
    assert (job.name, job.next_run, job.deleted_at, job.last_status) == ("Later", edited.next_run, None, "ok")


def test_a_deleted_jobs_run_still_ends_and_delivers(engine, chat):
    job = engine.add(channel="webhook", deliver_response=True)
    attempt = claimed(engine, job)
    job_delete(OPERATOR, job.id)
    attempt.output = "Last words"
    attempt.end("ok")
    finish([attempt])
    finish([attempt])
    engine.send()
    assert chat.texts() == ["Last words"]


def test_a_late_result_changes_nothing(engine):
    job = engine.add(shell="true")
    attempt = claimed(engine, job)
    recovery.sweep()
    attempt.end("ok")
    finish([attempt])
    assert (engine.history(job), engine.alerts()) == ([("lost", "lease_expired")], ["lost"])
    assert Job.objects.get(id=job.id).last_success_at is None


@pytest.mark.parametrize(
    ("fields", "attempts"),
    [
        ({"text": "Hi"}, 2),
        ({"message": "Hi"}, 2),
        ({"shell": "true"}, 1),
        ({"shell": "true", "max_retries": 2}, 3),
    ],
)
def test_a_lost_run_is_retried_once_if_harmless_or_else_as_the_job_says(engine, fields, attempts):
    job = engine.add(every="30d", **fields)
    for _ in range(4):
        engine.dispatch(job.next_run)
        claim(job.runs.values_list("id", flat=True), "gone")
        recovery.sweep()
    assert engine.history(job) == [("lost", "lease_expired")] * attempts


def test_no_lease_expires_until_the_database_has_been_back_for_a_lease(engine, monkeypatch, settings):
    job, clock = engine.add(shell="true"), iter(range(1000, 2000, 10))
    Lease.objects.create(id="slow", worker="test", expires_at=timezone.now() - DAY)
    claimed(engine, job, "slow")
    monkeypatch.setattr(recovery, "contact", recovery.Contact(lambda: next(clock)))
    seen = []
    for _ in range(4):
        recovery.sweep()
        seen.append(job.runs.get().status)
    assert seen == ["running", "running", "running", "lost"]


def test_age_alone_never_makes_a_run_lost(engine):
    job = engine.add()
    engine.dispatch(job.next_run)
    Run.objects.update(due_at=timezone.now() - DAY, republish_at=timezone.now() - DAY)
    recovery.sweep()
    assert engine.history(job) == [("dispatched", "")]
    assert Job.objects.get(id=job.id).last_success_at is None


def test_a_result_that_cannot_be_stored_holds_up_no_other(engine):
    attempts = [claimed(engine, engine.add()) for _ in range(3)]
    for attempt in attempts:
        attempt.end("ok")
    attempts[1].job_state = {"no_such_column": 1}
    finish(attempts)
    assert [run.reason or run.status for run in Run.objects.order_by("id")] == ["ok", "unstorable", "ok"]
