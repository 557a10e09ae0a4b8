"""What a tool is: a function from its arguments to a plan, which the gate judges before it is run."""

import os
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from flux import paths
from flux.errors import ToolError
from flux.events import Ask
from flux.messages import Json, ToolSpec
from flux.permissions.gate import Action
from flux.project.identity import Project
from flux.sessions.entries import Entry, Result
from flux.sessions.state import State

_JSON_TYPES: dict[Any, Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    list[str]: {"type": "array", "items": {"type": "string"}},
}


class Workspace(Struct):
    """All that a tool may use."""

    project: Project
    cwd: Path
    state: State
    in_request: Callable[[], list[Entry]]  # the entries that the model can see in full
    limit: int  # bytes in a result
    ask: Ask
    progress: Callable[[str], None]  # takes a command's output as it comes

    def resolve(self, path: str) -> Path:
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        return self.cwd / os.path.expanduser(path)

    def name(self, path: Path) -> str:
        """One spelling for a file, however it was reached."""
        return paths.display(Path(os.path.realpath(path)), self.cwd)


class Outcome(Struct):
    result: Result  # the caller fills in `call_id`
    brief: str  # for the user
    interrupted: bool = False  # by Ctrl-C, which ends the turn once the result is logged


class Plan(Struct):
    summary: str
    action: Action
    run: Callable[[], Outcome]


class Tool(Struct):
    spec: ToolSpec
    plan: Callable[[Json, Workspace], Plan]


def tool(function: Callable[[Any, Workspace], Plan]) -> Tool:
    """The function's name and docstring are what the model is told; its first parameter's Struct is the schema."""
    shape = next(iter(function.__annotations__.values()))
    names = shape.__struct_fields__
    schema = {
        "type": "object",
        "properties": {name: _JSON_TYPES[shape.__annotations__[name]] for name in names},
        "required": list(names[: len(names) - len(shape.__struct_defaults__)]),
    }

    def plan(arguments: Json, workspace: Workspace) -> Plan:
        given = {name: value for name, value in arguments.items() if value is not None}
        takes = f"{function.__name__} takes: {', '.join(names)}."
        try:
            typed = msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise ToolError(f"Invalid arguments: {error}. {takes}") from None
        # To ignore one, such as a directory to run in, would be to do something else than was asked.
        if unknown := given.keys() - {*names, "description"}:
            raise ToolError(f"Unknown arguments: {', '.join(sorted(unknown))}. {takes}")
        return function(typed, workspace)

    return Tool(ToolSpec(function.__name__, " ".join(typing.cast(str, function.__doc__).split()), schema), plan)
