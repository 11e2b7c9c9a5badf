import click

from cronsite.cli.command import verb


@verb(examples="cronsite serve --port 8100")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def command(host: str, port: int) -> None:
    """Run web, beat and a worker in this one process."""
    from cronsite.serve import serve

    serve(host, port)
