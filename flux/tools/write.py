"""The `write` tool."""

from msgspec import Struct

from flux.tools.changing import plan_change
from flux.tools.tool import Plan, Workspace, tool


class Arguments(Struct):
    path: str
    content: str


@tool
def write(arguments: Arguments, workspace: Workspace) -> Plan:
    """Create a file, with its folders, or replace all of one. Use edit to change a part."""
    return plan_change(workspace.resolve(arguments.path), workspace, lambda old: _in_style_of(old, arguments.content))


def _in_style_of(old: str | None, new: str) -> str:
    """`read` hides a BOM and CRLF line ends, so a rewritten file gets them back."""
    if old and old.count("\r\n") == old.count("\n") > 0 and "\r" not in new:
        new = new.replace("\n", "\r\n")
    return "\ufeff" + new.removeprefix("\ufeff") if old and old.startswith("\ufeff") else new
