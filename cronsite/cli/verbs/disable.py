from cronsite.cli.command import verb
from cronsite.cli.job_actions import switch_job
from cronsite.cli.lookup import job_argument


@verb(examples="cronsite disable Digest")
@job_argument
def command(job: str) -> None:
    """Stop a job's schedule, and keep the job."""
    switch_job(job, enabled=False)
