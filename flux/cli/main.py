"""The top-level command. Subcommands are imported only when they are chosen."""

import gc
import importlib
import sys
import typing
from collections.abc import Callable
from typing import Any

import click

from flux import __version__, config

_SUBCOMMANDS = {
    "sessions": "sessions:sessions",
    "import": "importing:import_",
    "usage": "usage:usage",
    "models": "models:models",
    "login": "accounts:login",
    "logout": "accounts:logout",
    "doctor": "doctor:doctor",
}


def _imported(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(importlib.import_module(f"flux.cli.{module}"), name)


def _completed_by(place: str) -> Callable[..., Any]:
    return lambda *arguments: _imported(place)(*arguments)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return typing.cast(click.Command, _imported(_SUBCOMMANDS[cmd_name])) if cmd_name in _SUBCOMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _SUBCOMMANDS and not ctx.resilient_parsing:
            from flux.text import did_you_mean, one_line

            hint = did_you_mean(args[0], _SUBCOMMANDS) or " To send a prompt, put it in quotes right after -p."
            ctx.fail(f"No such command {one_line(args[0])!r}.{hint}")
        return super().resolve_command(ctx, args)


def _optional(*names: str, **settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """An option whose value may be left out, which gives the empty string."""
    return click.option(*names, is_flag=False, flag_value="", **settings)


_LEVELS = click.Choice(config.LEVELS, case_sensitive=False)
_MODES = click.Choice(config.MODES, case_sensitive=False)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("-p", "--print", "prompt", metavar="PROMPT", help="Run one turn. Piped input is added to the prompt.")
@click.option("--json", "as_json", is_flag=True, help="With -p, print events as JSON lines.")
@click.option("-c", "--continue", "latest", is_flag=True, help="Resume this project's latest session.")
@_optional(
    "--resume",
    metavar="[ID]",
    shell_complete=_completed_by("sessions:complete_session_id"),
    help="Pick a session, or resume the one whose id starts with ID.",
)
@click.option(
    "--model", metavar="PROVIDER/ID", shell_complete=_completed_by("completing:complete_model"), help="The model."
)
@_optional("--local", metavar="[MODEL]", help="Run a model on this machine: a GGUF file or a hub name.")
@click.option(
    "--thinking", type=_LEVELS, metavar="LEVEL", help=f"How hard the model thinks: {', '.join(_LEVELS.choices)}."
)
@click.option("--mode", type=_MODES, metavar="MODE", help=f"What runs without asking: {', '.join(_MODES.choices)}.")
@click.option("--max-cost", type=click.FloatRange(0), metavar="USD", help="Stop when the session has cost this much.")
@_optional("--worktree", metavar="[BRANCH]", help="Start a session in a git worktree of its own.")
@click.version_option(__version__, "--version", message="flux %(version)s")
@click.pass_context
def flux(ctx: click.Context, /, **given: Any) -> None:
    """A coding agent for the terminal. With no command, it opens the REPL."""
    used = {name for name, value in given.items() if value is not None and value is not False}
    if ctx.invoked_subcommand:
        if used:
            ctx.fail(f"Options for `flux {ctx.invoked_subcommand}` go after its name.")
        gc.freeze()
        gc.enable()
        return
    _refuse_misuse(ctx, used, given)
    from flux.agent.opening import Flags
    from flux.cli.chat import Options, chat

    if "local" in used:
        from flux.providers.llama import model_name

        given["model"] = model_name(given["local"])
    flags = Flags(given["model"] or "", given["thinking"] or "", given["mode"] or "", given["max_cost"])
    try:
        ctx.exit(
            chat(Options(given["prompt"], given["as_json"], given["latest"], given["resume"], given["worktree"], flags))
        )
    except KeyboardInterrupt:
        ctx.exit(130)


def _refuse_misuse(ctx: click.Context, used: set[str], given: dict[str, Any]) -> None:
    if len(used & {"latest", "resume", "worktree"}) > 1:
        ctx.fail("Give only one of -c, --resume and --worktree. A resumed session goes back to its own worktree.")
    if {"model", "local"} <= used:
        ctx.fail("Give either --model or --local.")
    if "as_json" in used and "prompt" not in used:
        ctx.fail("--json needs -p PROMPT.")
    if given["resume"] == "" and ("prompt" in used or not sys.stdin.isatty()):
        ctx.fail("--resume needs an ID here, as there is nobody to pick. `flux sessions list` shows the ids.")
    if given["max_cost"] != given["max_cost"]:
        ctx.fail("--max-cost needs a number of dollars.")
