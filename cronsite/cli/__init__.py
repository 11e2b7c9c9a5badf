"""The `cronsite` command. A verb's module is imported only when it is used, to keep start-up short."""

from importlib import import_module
from typing import Any

import click

from cronsite.client import ApiError

VERBS = {
    "add": "jobs:add",
    "inbox": "runs:inbox",
    "list": "jobs:list_jobs",
    "login": "server:login",
    "model": "model:model",
    "runs": "runs:runs",
    "serve": "server:serve",
    "show": "jobs:show",
}


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        module, _, name = VERBS[cmd_name].partition(":")
        return getattr(import_module(f"cronsite.cli.{module}"), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ApiError as error:
            raise click.ClickException(error.message) from None


@click.group(cls=Verbs)
def main() -> None:
    """Schedule agent prompts, commands and reminders."""
