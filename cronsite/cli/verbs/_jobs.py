from typing import Any

import click

from cronsite.cli.command import verb
from cronsite.client import Client


@verb()
@click.argument("name")
@click.option("--cron", "schedule")
@click.option("--every")
@click.option("--at")
@click.option("--tz", "timezone")
@click.option("--message")
@click.option("--shell")
@click.option("--text")
@click.option("--channel")
@click.option("--account", "account_id")
@click.option("--chat-id")
def add(**fields: Any) -> None:
    """Create a job."""
    reply = Client().request("POST", "jobs", {**fields, "deliver_response": bool(fields["channel"])})
    _describe(reply["job"])
    for warning in reply["warnings"]:
        click.echo(f"Warning: {warning}", err=True)


@verb()
def list_jobs() -> None:
    """List jobs."""
    for job in Client().request("GET", "jobs")["jobs"]:
        click.echo(f"{job['id'][:8]}  {job['name']}  {job['schedule']}  {job['next_run'] or '-'}")


@verb()
@click.argument("job")
def show(job: str) -> None:
    """Show a job, by id or name."""
    _describe(Client().find_job(job)["job"])


def _describe(job: dict[str, Any]) -> None:
    target = f"{job['channel']}/{job['account_id']}" if job["deliver_response"] else "the inbox"
    click.echo(f"{job['name']} ({job['id']})\n{job['schedule_description']} ({job['timezone']})")
    click.echo(f"Next run: {job['next_run']}\nResults go to {target}")
