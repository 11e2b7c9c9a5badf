from cronsite.cli.command import verb
from cronsite.cli.job_json import job_json
from cronsite.cli.job_text import print_job
from cronsite.cli.lookup import job_argument
from cronsite.cli.output import print_json
from cronsite.client import Client


@verb(examples="cronsite show Digest")
@job_argument
def command(job: str) -> None:
    """Show a job, with its last result and what it spends."""
    reply = Client().find_job(job)
    if not print_json({"job": job_json(reply["job"]), "lastResponse": reply["last_response"]}):
        print_job(
            reply["job"], [("Last result", reply["last_response"]), ("Last error", reply["last_error"])]
        )
