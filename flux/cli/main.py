"""The top-level command. Subcommands are imported only when they are chosen."""

import importlib
import sys

import click

from flux.errors import FluxError
from flux.styled import render

_SUBCOMMANDS = {
    "sessions": "sessions:sessions",
    "import": "importing:import_",
    "usage": "usage:usage",
    "models": "models:models",
    "login": "accounts:login",
    "logout": "accounts:logout",
    "doctor": "doctor:doctor",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUBCOMMANDS:
            return None
        module, _, name = _SUBCOMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"flux.cli.{module}"), name)
        return command


@click.group(cls=_LazyGroup)
def flux() -> None:
    import gc

    gc.enable()


def run() -> None:
    try:
        flux(prog_name="flux")
    except FluxError as error:
        print(render(f"flux: {error}", False), file=sys.stderr)
        sys.exit(1)
