"""The table of slash commands. It feeds dispatch, /help, completion and the manual."""

import importlib
from collections.abc import Callable, Iterable

from msgspec import Struct

from flux.commands.app import App
from flux.styled import Line

Handler = Callable[[App, str], Iterable[Line]]
Completions = Iterable[tuple[str, str]]  # each a whole argument, and a few words about it
Completer = Callable[[App], Completions]

FAMILIES = ("general", "choices", "settings", "sessions", "library", "branches", "memory", "context", "cost")


class Command(Struct):
    name: str
    arguments: str
    summary: str
    handler: Handler
    complete: Completer | None

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.arguments}".strip()

    @property
    def family(self) -> str:
        return self.handler.__module__.rpartition(".")[2]


_commands: dict[str, Command] = {}


def command(usage: str, summary: str, complete: Completer | None = None) -> Callable[[Handler], Handler]:
    """Register a handler, which takes the text after the name and gives the lines to show."""
    name, _, arguments = usage.removeprefix("/").partition(" ")

    def register(handler: Handler) -> Handler:
        _commands[name] = Command(name, arguments, summary, handler, complete)
        return handler

    return register


def commands() -> dict[str, Command]:
    for family in FAMILIES:
        importlib.import_module(f"flux.commands.{family}")
    return dict(sorted(_commands.items(), key=lambda item: FAMILIES.index(item[1].family)))


def words(*choices: str) -> Completer:
    return lambda _: [(choice, "") for choice in choices]
