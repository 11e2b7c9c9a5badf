import click

from cronsite.client import Client, save_login


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(host: str, port: int) -> None:
    """Run web, beat and a worker in this one process."""
    from cronsite.serve import serve

    serve(host, port)


@click.command()
@click.argument("url")
@click.option("--token", prompt=True, hide_input=True, envvar="CRONSITE_TOKEN")
def login(url: str, token: str) -> None:
    """Store a token for the server at URL, and use that server from now on."""
    url = url.rstrip("/")
    status = Client(url, token).request("GET", "status")
    save_login(url, token)
    click.echo(f"Signed in to {url} as {status['caller']}.")
