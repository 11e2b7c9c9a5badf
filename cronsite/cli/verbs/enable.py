from cronsite.cli.command import verb
from cronsite.cli.job_actions import switch_job
from cronsite.cli.lookup import job_argument


@verb(examples="cronsite enable Digest")
@job_argument
def command(job: str) -> None:
    """Let a job run on its schedule, from now."""
    switch_job(job, enabled=True)
