"""The `message` action: one turn of the job's agent."""

import asyncio
from functools import cache
from importlib import import_module
from typing import Any

from channels_delivery.plumbing.loop import in_database_patiently
from jobs.actions.endpoint import NO_MODEL, Endpoint, endpoint_of
from jobs.actions.history import recent_exchanges
from jobs.engine.attempt import ActionError, Attempt, Skip
from jobs.models import HEARTBEAT_JOB, Agent, Job, Message


async def run_agent(attempt: Attempt) -> None:
    job = attempt.job
    agent, endpoint, history = await in_database_patiently(_load, job)
    attempt.prompt = _prompt(attempt, agent)
    if endpoint is None:
        raise ActionError(NO_MODEL, reason="no_model", final=True)
    model = await model_module()
    attempt.output = await model.converse(attempt, endpoint, _instructions(attempt, agent), history)


async def model_module() -> Any:
    """Imported on first use and off the loop, since pydantic-ai takes seconds to load."""
    return await asyncio.shield(_importing())


@cache
def _importing() -> asyncio.Future[Any]:
    return asyncio.ensure_future(asyncio.to_thread(import_module, "jobs.actions.model"))


def _load(job: Job) -> tuple[Agent, Endpoint | None, list[tuple[Message, Message]]]:
    history = [] if job.session == Job.SessionMode.FRESH else recent_exchanges(job.session_name)
    return job.agent, endpoint_of(job.agent, job.model), history


def _prompt(attempt: Attempt, agent: Agent) -> str:
    if attempt.job.id == HEARTBEAT_JOB:
        if not agent.checklist.strip():
            raise Skip("no_checklist", f"The agent {agent.id} has no checklist.")
        return (
            "Go through this checklist. Report only what needs attention; "
            f"if nothing does, reply with just HEARTBEAT_OK.\n\n{agent.checklist}"
        )
    if attempt.input:
        return f"{attempt.job.message}\n\nOutput of the job that ran before this one:\n{attempt.input}"
    return attempt.job.message


def _instructions(attempt: Attempt, agent: Agent) -> str:
    job = attempt.job
    slot = attempt.scheduled_for.astimezone(job.zone)
    briefing = (
        f'You are running the scheduled job "{job.name}" for {slot:%A %Y-%m-%d %H:%M} ({job.timezone}). '
        "Nobody is there to answer questions, so do the work and reply with the result. "
        "If the message is a reminder, reply with the reminder. Earlier messages are earlier runs. "
        "If there is nothing to report, reply with just NO_REPLY."
    )
    return f"{agent.instructions}\n\n{briefing}".strip()
