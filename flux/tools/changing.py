"""What `edit` and `write` share: declaring a change as a diff, and making it only if the file is as it was."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from flux import files
from flux.errors import ToolError
from flux.masking import MASK
from flux.permissions.gate import Action
from flux.sessions.entries import Result, User
from flux.text import count, size, well_formed
from flux.tools import reading
from flux.tools.tool import Outcome, Plan, Workspace

_CONTEXT = 3
_CLOCKS_APART = 0.001  # seconds; the log rounds its times
_MATCHED_LINES = 3000  # difflib is quadratic; a larger change is shown as all removed and all added


def plan_change(path: Path, workspace: Workspace, change: Callable[[str | None], str]) -> Plan:
    """`change` maps the file's text (None if there is no file) to its new text. Bytes that are not UTF-8 survive."""
    name, target = workspace.name(path), os.path.realpath(path)
    before = _bytes(path, name)
    try:
        if before is not None and _has_changed(path, name, before, workspace):
            raise ToolError(f"{name} has changed since you last read it. Read it again, then redo the change.")
        old = None if before is None else before.decode(errors="surrogateescape")
        new = change(old)
        if new.count(MASK) > (old or "").count(MASK):
            raise ToolError(f"{MASK} stands for a key that you cannot see. Leave that part of the file as it is.")
        if old and "\ufffd" in new and "\ufffd" not in old and well_formed(old) != old:
            raise ToolError(f"{name} is not UTF-8, and \ufffd would replace its real bytes. Edit around them.")
    except ToolError as error:
        return _failing(name, path, error)
    diff = unified_diff(old or "", new) or ("\\ Only line ends change." if old and old != new else "")

    def run() -> Outcome:
        if os.path.realpath(path) != target or _bytes(path, name) != before:
            raise ToolError(f"{name} has changed while this waited for approval, so it was left alone. Read it again.")
        if before is not None and not os.access(path, os.W_OK):
            raise ToolError(f"{name} is read-only.")
        data = new.encode(errors="surrogateescape")
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        files.replace(path, data)
        added, removed = (len(re.findall(f"(?m)^[{sign}]", diff)) for sign in "+-")
        brief = f"created, {count(added, 'line')}" if before is None else f"+{added} -{removed}"
        return Outcome(
            Result("", f"Wrote {name} ({brief}).", path=name, digest=reading.digest(data), changed=True), brief
        )

    return Plan(name, Action(writes=[path], diff=diff), run)


def unified_diff(old: str, new: str) -> str:
    """Hunks without a file header. Line ends are not shown."""
    import difflib

    a, b = (text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else [] for text in (old, new))
    start = max(0, _common(a, b) - _CONTEXT)
    end = max(0, _common(a[start:][::-1], b[start:][::-1]) - _CONTEXT)
    a, b = a[start : len(a) - end], b[start : len(b) - end]
    if min(len(a), len(b)) > _MATCHED_LINES:
        lines = [f"@@ -1,{len(a)} +1,{len(b)} @@", *(f"-{line}" for line in a), *(f"+{line}" for line in b)]
    else:
        lines = list(difflib.unified_diff(a, b, n=_CONTEXT, lineterm=""))[2:]

    def shifted(header: str) -> str:
        return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), header)

    return "\n".join(shifted(line) if line.startswith("@@") else line for line in lines)


def _common(a: list[str], b: list[str]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _failing(name: str, path: Path, error: ToolError) -> Plan:
    """An error tells something of the file's text, so the gate must first allow the file to be read."""

    def run() -> Outcome:
        raise error

    return Plan(name, Action(reads=[path]), run)


def _bytes(path: Path, name: str) -> bytes | None:
    if not path.exists():
        return None
    reading.require_file(path, name)
    if path.stat().st_size > reading.MAX_EDITABLE_BYTES:
        raise ToolError(f"{name} is larger than {size(reading.MAX_EDITABLE_BYTES)}. Change it with bash.")
    return path.read_bytes()


def _has_changed(path: Path, name: str, data: bytes, workspace: Workspace) -> bool:
    """Since the model read it or, if only a command has shown it, since the model's last command."""
    last_command = 0.0
    for entry in reversed(workspace.state.timeline):
        if isinstance(entry, Result) and entry.path == name:
            return entry.digest != reading.digest(data)
        if isinstance(entry, User) and name in entry.digests:
            return entry.digests[name] != reading.digest(data)
        if isinstance(entry, Result) and entry.command:
            last_command = last_command or entry.at
            if last_command + _CLOCKS_APART < path.stat().st_mtime < time.time() and path.name in entry.command:
                return True
    return False
