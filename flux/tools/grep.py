"""The `grep` tool, through ripgrep if it is installed and git otherwise."""

import os
from functools import cache
from pathlib import Path

from msgspec import Struct

from flux.errors import ToolError
from flux.permissions.gate import Action
from flux.permissions.secret_files import is_secret
from flux.project import git
from flux.text import count, one_line
from flux.tools import output
from flux.tools.tool import Outcome, Plan, Workspace, tool

_TIMEOUT = 60
_LINE_BYTES = 400


class Arguments(Struct):
    pattern: str
    path: str = "."


@tool
def grep(arguments: Arguments, workspace: Workspace) -> Plan:
    """Search the files under path for a regular expression; (?i) ignores case. Gives path:line:text, and skips
    files that git ignores."""
    path = workspace.resolve(arguments.path)
    summary = arguments.pattern + ("" if path == workspace.cwd else f" in {workspace.name(path)}")
    return Plan(summary, Action(reads=[path]), lambda: _grep(arguments.pattern, path, workspace))


def _grep(pattern: str, path: Path, workspace: Workspace) -> Outcome:
    from flux.tools import running

    if not path.exists():
        raise ToolError(f"{workspace.name(path)} does not exist.")
    real = path.resolve()
    folder, target = (real, ".") if real.is_dir() else (real.parent, real.name)
    matches = _Matches(folder, workspace, skip_secrets=real.is_dir())
    ending = running.run(_command(pattern.replace("\0", r"\x00"), folder, target), folder, _TIMEOUT, matches.feed)
    if ending.interrupted:
        raise KeyboardInterrupt
    outcome = output.finish(matches.capture)
    complaints = matches.complaints.decode(errors="replace").strip()
    if ending.code not in (0, 1, None) and not matches.found and "Permission denied" not in complaints:
        raise ToolError(f"The search failed: {complaints}")
    notes = [f"[not everything was searched: {one_line(complaints, 300)}]\n"] * bool(complaints)
    notes += [f"[stopped after {_TIMEOUT} s; search a smaller folder]\n"] * (ending.code is None)
    notes += [f"[matches in {name} are not shown, as it may hold secrets]\n" for name in matches.withheld]
    outcome.result.text = (outcome.result.text or "No matches.\n") + "".join(notes)
    outcome.brief = count(matches.found, "match", "matches")
    return outcome


def _command(pattern: str, folder: Path, target: str) -> list[str]:
    import shutil

    if shutil.which("rg"):
        return ["rg", "--no-config", "-nH0", "--hidden", "-g", "!.git", "-e", pattern, "--", target]
    # What was asked for by name is searched even if git ignores it.
    named = target != "." or git.run(folder, "check-ignore", ".", ok=(0, 1, 128))
    options = ["--no-index", f"--{'no-' * bool(named)}exclude-standard", "--no-color", "--no-column", "--no-full-name"]
    return [
        "git",
        "-c",
        "core.fsmonitor=false",
        "--literal-pathspecs",
        "grep",
        *options,
        "-nzIP",
        "-e",
        pattern,
        "--",
        target,
    ]


class _Matches:
    """Rewrites the searcher's `file NUL number, text` lines with paths from the working directory."""

    def __init__(self, folder: Path, workspace: Workspace, skip_secrets: bool) -> None:
        self.capture = output.start("grep", workspace)
        self.found = 0
        self.complaints = b""
        self.withheld: dict[str, None] = {}
        self._rest = b""
        prefix = "" if folder == workspace.cwd else f"{workspace.name(folder)}/"

        @cache
        def label(file: bytes) -> bytes:
            name = prefix + os.fsdecode(file).removeprefix("./")
            if skip_secrets and is_secret(folder / os.fsdecode(file)):
                self.withheld[name] = None
                return b""
            return os.fsencode(name)

        self._label = label

    def feed(self, data: bytes) -> None:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[:8000]
        kept = []
        for line in lines:
            file, separator, match = line.partition(b"\0")
            if not separator:
                self.complaints = (self.complaints + line + b"\n")[:1000]
            elif label := self._label(file):
                text = match[:_LINE_BYTES].replace(b"\0", b":", 1).rstrip(b"\r")
                kept.append(b"%s:%s%s\n" % (label, text, "…".encode() * (len(match) > _LINE_BYTES)))
        self.found += len(kept)
        self.capture.feed(b"".join(kept))
