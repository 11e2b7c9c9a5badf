import click

from cronsite.client import Client, segment


@click.group()
def model() -> None:
    """Choose the model that runs agent jobs."""


@model.command("set")
@click.argument("name")
@click.option("--base-url", default="", help="An OpenAI-compatible or Anthropic endpoint.")
@click.option(
    "--api-key", default="", help="Stored encrypted. Without it, the server's own variable is used."
)
@click.option("--agent", default="default", show_default=True)
def set_model(name: str, base_url: str, api_key: str, agent: str) -> None:
    """Try NAME (such as openai-chat:gpt-5 or anthropic:NAME) with one request, and store it if it answers."""
    client, path = Client(), f"agents/{segment(agent)}"
    changes = {"model": name, "base_url": base_url, "api_key": api_key}
    answer = client.request("POST", f"{path}/test", changes)
    client.request("PATCH", path, changes)
    click.echo(f"The agent {agent} now uses {name}. It answered: {answer['reply'][:200]!r}")
