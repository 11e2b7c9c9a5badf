import os

import click

from cronsite.cli.manager import manager


@click.command(
    hidden=True,
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """What the skill's `cron_manager.py` runs. The script says how it was called, for help and errors."""
    manager.main(arguments, prog_name=os.environ.get("CRONSITE_MANAGER_NAME", "cronsite manager"))
