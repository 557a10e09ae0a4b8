"""The `bash` tool, which also runs the user's own `!commands`."""

import codecs
import time
from collections.abc import Callable

from msgspec import Struct

from flux.errors import ToolError
from flux.permissions.gate import Action
from flux.tools import output
from flux.tools.tool import Outcome, Plan, Workspace, tool

DEFAULT_TIMEOUT = 120
MAX_TIMEOUT = 86_400
INTERRUPTED = "[interrupted by the user]"


class Arguments(Struct):
    command: str
    timeout: float = DEFAULT_TIMEOUT


@tool
def bash(arguments: Arguments, workspace: Workspace) -> Plan:
    """Run a command in a fresh shell in the working directory, with no stdin. timeout is in seconds (default 120).
    Long logs are trimmed to their errors and saved whole, so do not pipe them to head or tail.
    End a server's command with `>log 2>&1 &` to leave it running."""
    command = arguments.command
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty, or holds a NUL character.")
    timeout = min(arguments.timeout, MAX_TIMEOUT) if arguments.timeout > 0 else DEFAULT_TIMEOUT
    return Plan(command, Action(command=command), lambda: execute(command, timeout, workspace))


def execute(command: str, timeout: float, workspace: Workspace) -> Outcome:
    """Ctrl-C stops the command and keeps its output, which then ends in INTERRUPTED."""
    from flux.tools import running

    capture, live = output.start(command, workspace), _Live(workspace.progress)

    def feed(data: bytes) -> None:
        if data:
            capture.feed(data)
        live.feed(data)

    ending = running.run(["bash", "-c", command], workspace.cwd, timeout, feed)
    outcome = output.finish(capture, live.tail.decode(errors="replace"))
    notes = ["[a background process is still running; its further output is not captured]"] * ending.left_running
    if ending.interrupted:
        notes.append(INTERRUPTED)
    elif ending.code is None:
        notes.append(f"[timed out after {timeout:g} s and was stopped; a larger timeout gives it longer]")
    elif ending.code or outcome.result.artifact or not outcome.result.text.strip():
        notes.append(f"[exit code {ending.code}]")
    result = outcome.result
    result.text += ("\n" if notes and result.text[-1:] not in "\n" else "") + "\n".join(notes)
    result.command, result.exit_code, result.is_error = command, ending.code, ending.code != 0
    outcome.brief = "\n".join(filter(None, [outcome.brief, *(note for note in notes if note != "[exit code 0]")]))
    outcome.interrupted = ending.interrupted
    return outcome


class _Live:
    """Passes output on ten times a second: all of it at first, and only the newest once there has been a lot."""

    _WHOLE = 30_000
    _NEWEST = 1000

    def __init__(self, progress: Callable[[str], None]) -> None:
        self.tail = b""
        self._progress = progress
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._waiting = b""
        self._room = self._WHOLE
        self._due = time.monotonic() + 0.05

    def feed(self, data: bytes) -> None:
        self.tail = (self.tail + data[-8000:])[-8000:]
        self._waiting += data
        if len(self._waiting) > (most := max(self._room, self._NEWEST)):
            self._waiting = "\n…".encode() + self._waiting[4 - most :]
        if self._waiting and time.monotonic() >= self._due:
            self._progress(self._decoder.decode(self._waiting))
            self._room -= len(self._waiting)
            self._waiting, self._due = b"", time.monotonic() + 0.1
