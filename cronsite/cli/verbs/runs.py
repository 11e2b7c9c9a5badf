import click

from cronsite.cli.command import verb
from cronsite.client import Client


@verb()
@click.argument("job", required=False)
def command(job: str | None) -> None:
    """List the latest runs, of one job or of all."""
    client = Client()
    job_id = client.find_job(job)["job"]["id"] if job else None
    for run in client.request("GET", "runs", job_id=job_id)["runs"]:
        click.echo(f"{run['id']}  {run['job_name']}  {run['scheduled_for']}  {run['status']}")
