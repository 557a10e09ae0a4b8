"""The `glob` tool."""

import os
import re
from pathlib import Path

from msgspec import Struct

from flux.errors import ToolError
from flux.permissions.gate import Action
from flux.text import count
from flux.tools import output
from flux.tools.tool import Outcome, Plan, Workspace, tool

_MOST_STARS = 4  # each one multiplies the time that a near miss takes
_SYNTAX = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Arguments(Struct):
    pattern: str
    path: str = "."


@tool
def glob(arguments: Arguments, workspace: Workspace) -> Plan:
    """List the files under path that match a pattern such as src/**/*.{js,ts}. A pattern with no slash matches at
    any depth."""
    # The leading folders of the pattern say where to look, so the gate must see them as part of the path.
    split = re.split(r"[*?[{]", arguments.pattern)[0].rfind("/") + 1
    fixed, pattern = arguments.pattern[:split], arguments.pattern[split:]
    folder = workspace.resolve(os.path.join(arguments.path, os.path.expanduser(fixed)))
    pattern = (pattern or "**") if "/" in arguments.pattern else f"**/{pattern}"
    summary = arguments.pattern + ("" if arguments.path == "." else f" in {arguments.path}")
    return Plan(summary, Action(reads=[folder]), lambda: _glob(pattern, folder, workspace))


def _glob(pattern: str, folder: Path, workspace: Workspace) -> Outcome:
    from flux.project.listing import files_under

    if not folder.is_dir():
        raise ToolError(f"{workspace.name(folder)} is not a directory.")
    try:
        matches = re.compile(_translate(pattern), re.DOTALL).fullmatch
    except re.error as error:
        raise ToolError(f"The pattern is not valid: {error.msg}.") from None
    prefix = f"{workspace.name(folder)}/".removeprefix("./")
    found = sorted(filter(matches, files_under(folder)))
    capture = output.start("find", workspace)
    capture.feed(os.fsencode("".join(f"{prefix}{name}\n" for name in found)))
    outcome = output.finish(capture)
    outcome.result.text = outcome.result.text or "No files match."
    outcome.brief = count(len(found), "file")
    return outcome


def _translate(pattern: str) -> str:
    if any(len(re.findall(r"\*+", part)) > _MOST_STARS for part in re.split("[/,]", pattern)):
        raise re.error(f"a name has more than {_MOST_STARS} stars")
    pieces, depth = [], 0
    for text in re.findall(r"(?s)\*\*/?|\[[^][]+\]|.", pattern):
        if text == "{" or (depth and text in ",}"):
            depth += (text == "{") - (text == "}")
            pieces.append({"{": "(?:", ",": "|", "}": ")"}[text])
        elif text[0] == "[" and len(text) > 1:  # a set, or a name with brackets such as [id]
            members = re.escape(text[1:-1].lstrip("!^"))
            ranges = re.sub(
                r"(.)\\-(\w)", lambda ends: f"{ends[1]}-{ends[2]}" if ends[1] < ends[2] else ends[0], members
            )
            pieces.append(f"(?:[{'^' * (text[1] in '!^')}{ranges}]|{re.escape(text)})")
        else:
            pieces.append(_SYNTAX.get(text) or re.escape(text))
    return "".join(pieces)
