import click

from cronsite.client import Client


@click.command()
@click.argument("job", required=False)
def runs(job: str | None) -> None:
    """List the latest runs, of one job or of all."""
    client = Client()
    job_id = client.find_job(job)["job"]["id"] if job else None
    for run in client.request("GET", "runs", job_id=job_id)["runs"]:
        click.echo(f"{run['id']}  {run['job_name']}  {run['scheduled_for']}  {run['status']}")


@click.command()
def inbox() -> None:
    """Show the latest results and alerts."""
    for item in Client().request("GET", "inbox")["items"]:
        click.echo(f"{item['created_at']}  {item['job_name']}  {item['kind']}\n{item['text']}\n")
