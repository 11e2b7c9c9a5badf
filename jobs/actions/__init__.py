"""What a run does. An action fills in its attempt, and raises ActionError or Skip unless it succeeded."""

from jobs.actions.agent import run_agent
from jobs.actions.shell import run_shell
from jobs.engine.attempt import Attempt


async def perform(attempt: Attempt) -> None:
    job = attempt.job
    if job.message:
        await run_agent(attempt)
    elif job.shell:
        await run_shell(attempt)
    else:
        attempt.output = job.text
