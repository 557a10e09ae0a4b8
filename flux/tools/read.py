"""The `read` tool."""

from pathlib import Path

from msgspec import Struct

from flux.masking import mask
from flux.messages import Image
from flux.permissions.gate import Action
from flux.sessions.entries import Result
from flux.text import count
from flux.tools import reading
from flux.tools.tool import Outcome, Plan, Workspace, tool


class Arguments(Struct):
    path: str
    offset: int = 1
    limit: int = reading.PAGE_LINES


@tool
def read(arguments: Arguments, workspace: Workspace) -> Plan:
    """Read a text file or an image. Long files come in pages: offset is the first line (from 1), limit the number
    of lines."""
    path = workspace.resolve(arguments.path)
    offset, limit = max(1, arguments.offset), arguments.limit if arguments.limit > 0 else reading.PAGE_LINES
    summary = workspace.name(path) + (f" from line {offset}" if offset > 1 else "")
    return Plan(summary, Action(reads=[path]), lambda: _read(path, offset, limit, workspace))


def _read(path: Path, offset: int, limit: int, workspace: Workspace) -> Outcome:
    name = workspace.name(path)
    found = reading.contents(path, name, workspace.limit, offset, limit)
    result = Result("", "", path=name, digest=reading.file_digest(path))
    if isinstance(found, Image):
        result.text, result.images, brief = f"[{name} is an image]", [found], found.media_type
    else:
        last = found.rpartition("\n")[2]
        is_note = last.startswith(("[lines ", f"[{name} is "))
        result.text, brief = mask(found), last.strip("[]") if is_note else count(found.count("\n") + bool(last), "line")
    for earlier in workspace.in_request():
        if isinstance(earlier, Result) and _what_was_read(earlier) == _what_was_read(result):
            text = f'[{name} is unchanged since you read it above. If that is pruned: recall "#{earlier.n}"]'
            return Outcome(Result("", text, path=name, digest=result.digest), "unchanged since the last read")
    return Outcome(result, brief)


def _what_was_read(result: Result) -> tuple[str, str, str]:
    return result.path, result.digest, result.text
