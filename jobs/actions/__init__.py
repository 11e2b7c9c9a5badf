"""What a run does. An action fills in its attempt, and raises ActionError or Skip unless it succeeded."""

from jobs.actions.agent import run_agent
from jobs.actions.check import run_check
from jobs.actions.shell import run_shell
from jobs.actions.watch import run_watch
from jobs.engine.attempt import Attempt


async def perform(attempt: Attempt) -> None:
    job = attempt.job
    sighting = await run_watch(attempt) if job.watch else None
    if job.message:
        await run_agent(attempt, sighting)
    elif job.shell:
        await run_shell(attempt, sighting.output if sighting and not job.after_id else attempt.input)
    else:
        attempt.output = job.text
    if job.check_command:
        await run_check(attempt)
